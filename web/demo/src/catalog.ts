// The values that tabstep-dev's generated issues draw on.

export const STATUSES: Record<string, string> = { open: 'Open', in_progress: 'In progress', closed: 'Closed' }

/** By the column's value. */
export const PRIORITIES = ['No priority', 'Low', 'Medium', 'High', 'Urgent']

/** Each team's members. */
export const TEAMS = {
  api: words('badger finch osprey stoat tapir'),
  billing: words('beaver crane ermine magpie plover'),
  data: words('ibex jackal lark narwhal quail'),
  identity: words('egret owl pangolin shrike vole'),
  infra: words('bison condor newt tern walrus'),
  mobile: words('gecko ibis kestrel marten swift'),
  search: words('avocet dingo falcon mole raven'),
  web: words('heron lynx otter puffin wren'),
}

export const LABELS = {
  Kind: words('bug chore docs feature performance'),
  Triage: words(`cleanup customer good-first-issue has-workaround needs-design needs-profile needs-repro
    quick-win regression roadmap tech-debt`),
  Area: words(`audit backups boards deploys email exports filters forms graphql imports inbox indexing
    invoices layout limits navigation offline on-call payments permissions plans queues relevance renewals
    reports rest security sso suggestions uploads webhooks widgets`),
}

function words(text: string): string[] {
  return text.split(/\s+/)
}

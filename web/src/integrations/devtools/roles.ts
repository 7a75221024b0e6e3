// Every tab that is neither frozen nor resting holds or wants the leader's Web Lock, so the browser can list them all.

import { badge, code, muted, note, show, table } from './dom.js'
import { type Pane, poll } from './pane.js'

/** The browser names a page only as the holder of a lock. */
function ownClient(): Promise<string | undefined> {
  const name = `tabstep-inspector/${crypto.randomUUID()}`
  return navigator.locks.request(name, async () => {
    const { held } = await navigator.locks.query()
    return held?.find((lock) => lock.name === name)?.clientId
  })
}

export const rolesPane: Pane = (view, { db, session }, signal) => {
  const own = ownClient()
  poll(signal, async () => {
    const [self, { held = [], pending = [] }] = await Promise.all([own, navigator.locks.query()])
    const prefix = `${session.scope}/`
    const roles = (locks: LockInfo[], client: string) =>
      locks
        .filter(({ name, clientId }) => clientId === client && name?.startsWith(prefix))
        .map(({ name = '' }) => name.slice(prefix.length))
        .filter((role) => /^(leader$|uploader$|owner\/)/.test(role))
        .map((role) => role.replace('/', ' of '))
        .sort()
    const seekers = [...held, ...pending].filter(({ name }) => name === `${prefix}leader`)
    const rows = [...new Set(seekers.map(({ clientId = '' }) => clientId))].map((client) => [
      [code(client.slice(0, 8).toLowerCase()), ' ', client === self && badge('this tab', 'busy')],
      roles(held, client).map((role) => badge(role, role === 'leader' ? 'good' : 'plain')),
      muted(roles(pending, client).join(', ')),
    ])
    const place = db.status.storage === 'opfs' ? 'on disk' : "in the leader's memory"
    const summary = note(
      code(session.scope),
      ` is ${place}. A frozen tab, or a hidden one in Safari, has no roles, and is not listed.`,
    )
    show(view, table(['Tab', 'Roles', 'In line for'], rows), summary)
  })
}

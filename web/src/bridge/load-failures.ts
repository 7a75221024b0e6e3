// Says why something could not be loaded, which browsers tell only the console. Pages and workers both use it.

type Directive = 'worker-src' | 'connect-src'

/** The directive that blocked each URL. A policy never loosens, so none is forgotten. */
const blocked = new Map<string, string>()

/** The task that reports a violation may be queued behind the failure that it explains. */
const REPORT_MS = 20

function note(event: Event): void {
  const { blockedURI, effectiveDirective, disposition } = event as SecurityPolicyViolationEvent
  if (disposition === 'enforce' && blockedURI && /^(worker|connect)-src$/.test(effectiveDirective)) {
    blocked.set(blockedURI.replace(/\?.*/, ''), effectiveDirective)
  }
}

/** Begins to note what the Content Security Policy blocks here. More calls change nothing. */
export function watchPolicy(): void {
  addEventListener('securitypolicyviolation', note)
}

/** Gives the cause and the cure, if `directive` has blocked `url`. */
export async function policyProblem(directive: Directive, url: string): Promise<string | undefined> {
  await new Promise((resolve) => setTimeout(resolve, REPORT_MS))
  // A report may have only the origin, or only the scheme.
  if (![...blocked].some(([start, by]) => by === directive && url.startsWith(start))) return
  const { protocol, origin } = new URL(url)
  const source = /^(blob|data):$/.test(protocol) ? protocol : origin === location.origin ? "'self'" : origin
  return `the Content Security Policy blocks it; add ${source} to ${directive}`
}

/** Fetches a file that must have one of these MIME types. What it throws has the cause and the cure. */
export async function fetchFile(url: string, types: string[], init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(async (error) => {
    const foreign = new URL(url).origin !== location.origin
    const cure = `check the connection${foreign ? ', and that it is served with Access-Control-Allow-Origin' : ''}`
    throw new Error((await policyProblem('connect-src', url)) ?? `the request failed (${error}); ${cure}`)
  })
  if (!response.ok) throw new Error(`the server answered ${response.status}; check that the file is deployed`)
  const type = response.headers.get('content-type')?.toLowerCase()
  // A script's type may have a charset. WebAssembly's may have nothing more.
  if (!types.includes(type?.replace(/(?<=script)\s*;.*/, '') ?? '')) {
    const came = type ? `as ${type}` : 'with no MIME type'
    throw new Error(`it came ${came}; check that the file is deployed, and served as ${types[0]}`)
  }
  return response
}

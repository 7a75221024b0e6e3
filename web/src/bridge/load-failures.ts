// Says why something could not be loaded, which browsers tell only the console. Pages and workers both use it.

type Directive = 'worker-src' | 'connect-src'

/** The directive that blocked each URL. A policy never loosens, so none is forgotten. */
const blockedUrls = new Map<string, string>()

/** How long to wait for a violation's report, which may be queued behind the failure that it explains. */
const REPORT_MS = 20

function recordViolation(event: Event): void {
  const { blockedURI, effectiveDirective, disposition } = event as SecurityPolicyViolationEvent
  if (disposition !== 'enforce' || !blockedURI) return
  if (effectiveDirective !== 'worker-src' && effectiveDirective !== 'connect-src') return
  const withoutQuery = blockedURI.replace(/\?.*/, '')
  blockedUrls.set(withoutQuery, effectiveDirective)
}

/** Begins to record what the Content Security Policy blocks here. More calls change nothing. */
export function recordCspViolations(): void {
  addEventListener('securitypolicyviolation', recordViolation)
}

/** Gives the cause and the cure, if `directive` has blocked `url`. */
export async function explainCspBlock(directive: Directive, url: string): Promise<string | undefined> {
  await new Promise((resolve) => setTimeout(resolve, REPORT_MS))
  // A report may have only the origin, or only the scheme.
  const isBlocked = [...blockedUrls].some(
    ([prefix, blocker]) => blocker === directive && url.startsWith(prefix),
  )
  if (!isBlocked) return undefined
  return `the Content Security Policy blocks it; add ${cspSourceFor(url)} to ${directive}`
}

/** Returns what a directive must list to allow `url`. */
function cspSourceFor(url: string): string {
  const { protocol, origin } = new URL(url)
  if (protocol === 'blob:' || protocol === 'data:') return protocol
  return origin === location.origin ? "'self'" : origin
}

/** Fetches a file that must have one of these MIME types. What it throws has the cause and the cure. */
export async function fetchFile(url: string, types: string[], init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(async (error) => {
    const crossOrigin = new URL(url).origin !== location.origin
    const cure = `check the connection${crossOrigin ? ', and that it is served with Access-Control-Allow-Origin' : ''}`
    const cspBlock = await explainCspBlock('connect-src', url)
    throw new Error(cspBlock ?? `the request failed (${error}); ${cure}`)
  })
  if (!response.ok) throw new Error(`the server answered ${response.status}; check that the file is deployed`)
  const type = response.headers.get('content-type')?.toLowerCase()
  // A script's type may have a charset. WebAssembly's may have nothing more.
  const bareType = type?.replace(/(?<=script)\s*;.*/, '') ?? ''
  if (!types.includes(bareType)) {
    const came = type ? `as ${type}` : 'with no MIME type'
    throw new Error(`it came ${came}; check that the file is deployed, and served as ${types[0]}`)
  }
  return response
}

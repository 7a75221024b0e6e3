// The options that say where and how to make a request, which electric() and uploadTo() share.

import { isPlainObject, isUrl } from '../base/check.js'
import { TabstepError } from '../base/errors.js'

type RequestHeaders = Record<string, string>

/** A function is asked before each request. */
export type HeadersOption = RequestHeaders | (() => RequestHeaders | Promise<RequestHeaders>)

/** Lets a relative URL be parsed before the page's own is known, as on a server. Nothing is fetched from it. */
export const PLACEHOLDER_BASE = 'http://localhost'

export function isEndpoint(url: unknown): url is string | URL {
  if (url instanceof URL) return true
  return typeof url === 'string' && url !== '' && isUrl(url, PLACEHOLDER_BASE)
}

/** Headers that come from a function are checked when it gives them. */
export function checkHeadersOption(option: unknown, caller: string): void {
  if (option !== undefined && typeof option !== 'function') checkHeaders(option, caller)
}

/** Returns the headers of the next request. */
export async function readHeaders(
  option: HeadersOption | undefined,
  caller: string,
): Promise<RequestHeaders> {
  return checkHeaders(typeof option === 'function' ? await option() : option, caller)
}

/** Returns the headers as the browser will send them. It throws if the browser would refuse them. */
function checkHeaders(headers: unknown, caller: string): RequestHeaders {
  try {
    // Headers would silently turn any value into a string, even undefined.
    const hasNonString =
      isPlainObject(headers) && Object.values(headers).some((value) => typeof value !== 'string')
    if (hasNonString) throw new TypeError()
    return Object.fromEntries(new Headers(headers as HeadersInit))
  } catch {
    // The browser's own message would quote the value, which may be a secret.
    const message = `${caller} takes headers as an object of strings, with no line breaks or characters beyond Latin-1`
    throw new TabstepError('invalid-declaration', message)
  }
}

// Whether this browser has all that tabstep needs.

import { TabstepError } from '../base/errors.js'

/** Returns the error for `caller` if this is not a page in a browser, as during server rendering. */
export function errorOutsidePage(caller: string): TabstepError | undefined {
  if (typeof document !== 'undefined' && typeof Worker !== 'undefined') return undefined
  const message = `${caller} runs only in a page in a browser; do not call it on a server`
  return new TabstepError('unsupported', message)
}

/** Throws an error that names what is missing. `caller` is the function that the app called. */
export function checkBrowser(caller: string, { needsFiles }: { needsFiles: boolean }): void {
  const outsidePage = errorOutsidePage(caller)
  if (outsidePage) throw outsidePage
  if (!isSecureContext) {
    throw new TabstepError(
      'storage-unavailable',
      `${location.origin} is not a secure origin; use HTTPS or localhost`,
    )
  }
  const missing = missingFeatures(needsFiles)
  if (missing.length > 0) {
    const cure = `tabstep needs ${OLDEST_BROWSERS} or later, with no setting that turns these off`
    throw new TabstepError('storage-unavailable', `this browser lacks ${missing.join(' and ')}; ${cure}`)
  }
}

/** These are the first versions with `AbortSignal.any`. docs/reference/browsers.md has the same list. */
const OLDEST_BROWSERS = 'Safari 17.4, Chrome 116 or Firefox 124'

function missingFeatures(needsFiles: boolean): string[] {
  const features = {
    // Safari's Lockdown Mode turns this off.
    WebAssembly: globalThis.WebAssembly,
    'Web Locks': navigator.locks,
    BroadcastChannel: globalThis.BroadcastChannel,
    'AbortSignal.any': AbortSignal.any,
    'AbortSignal.timeout': AbortSignal.timeout,
    'crypto.randomUUID': crypto.randomUUID,
    'the origin private file system': !needsFiles || navigator.storage?.getDirectory,
  }
  return Object.entries(features)
    .filter(([, present]) => !present)
    .map(([name]) => name)
}

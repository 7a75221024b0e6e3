// Which database a call means, and whether this browser can have one.

import { show, TabstepError } from '../api/errors.js'

export interface DatabaseName {
  /** Tabs that open the same name, as the same user, share one database. */
  name: string
  /** Gives each user a database of their own. */
  user?: string | undefined
}

/** Returns what names the database's directory, locks and channels. It is part of the file format. */
export function toScope({ name, user }: Record<string, unknown>, caller: string): string {
  const part = (value: unknown, what: string, most: number) => {
    if (typeof value !== 'string' || !new RegExp(`^\\P{Surrogate}{1,${most}}$`, 'u').test(value)) {
      const message = `${caller} needs a ${what} of 1 to ${most} characters, not ${show(value)}`
      throw new TabstepError('invalid-declaration', message)
    }
    // A browser may keep OPFS on a file system that ignores case.
    return Array.from(value, (c) => (/[A-Z]/.test(c) ? `^${c}` : encodeURIComponent(c))).join('')
  }
  return `tabstep-${part(name, 'name', 64)}${user === undefined ? '' : `@${part(user, 'user', 128)}`}`
}

export function checkBrowser(caller: string, needsFiles: boolean): void {
  if (typeof document === 'undefined' || typeof Worker === 'undefined') {
    throw new TabstepError(
      'unsupported',
      `${caller} runs only in a page in a browser; do not call it on a server`,
    )
  }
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

/** `AbortSignal.any` sets all three. docs/browsers.md has the same list. */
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

export function locksRefused(cause: unknown): TabstepError {
  const message = `the browser refuses this page its Web Locks (${cause}); allow it to store site data`
  return new TabstepError('storage-unavailable', message, { cause })
}

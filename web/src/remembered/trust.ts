// Every remembered result is sealed with a token from localStorage. A page that cannot delete results from
// IndexedDB removes that token, which makes all of the site's results void.

const KEY = 'tabstep.remembered.trust'

export function readTrust(): string | null {
  return localStorage.getItem(KEY)
}

export function readOrCreateTrust(): string {
  const known = readTrust()
  if (known) return known
  const token = crypto.randomUUID()
  localStorage.setItem(KEY, token)
  return token
}

export function withdrawTrust(): void {
  try {
    localStorage.removeItem(KEY)
  } catch {
    // Where the browser denies localStorage, no result can have been remembered.
  }
}

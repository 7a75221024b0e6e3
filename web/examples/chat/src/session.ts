// Who is signed in. All tabs share one session, through localStorage.

export interface Session {
  user: string
  name: string
  token: string
}

const KEY = 'chat session'

export const headersOf = ({ token }: Session) => ({ authorization: `Bearer ${token}` })

export function currentSession(): Session | null {
  return JSON.parse(localStorage.getItem(KEY) ?? 'null')
}

export function setSession(session: Session | null): void {
  localStorage.setItem(KEY, JSON.stringify(session))
  // The browser tells only the other tabs.
  dispatchEvent(new StorageEvent('storage', { key: KEY }))
}

export function onSessionChange(listener: () => void): void {
  addEventListener('storage', ({ key }) => {
    if (key === KEY) listener()
  })
}

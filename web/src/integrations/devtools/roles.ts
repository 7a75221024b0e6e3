// Every tab that is neither frozen nor resting holds or wants the leader's Web Lock, so the browser can list them all.

import { requestLock } from '../../tabs/locks.js'
import { badge, code, muted, note, render, table } from './dom.js'
import { type Pane, poll } from './pane.js'

/** The browser gives a page's id only as that of a lock's holder, so this takes a lock to find it. */
function findOwnClientId(): Promise<string | undefined> {
  const name = `tabstep-inspector/${crypto.randomUUID()}`
  return requestLock(name, {}, async () => {
    const { held } = await navigator.locks.query()
    return held?.find((lock) => lock.name === name)?.clientId
  })
}

export const rolesPane: Pane = (container, { db, session }, signal) => {
  const ownClientId = findOwnClientId()
  poll(signal, async () => {
    const [ownId, { held = [], pending = [] }] = await Promise.all([ownClientId, navigator.locks.query()])
    const prefix = `${session.scope}/`
    const roleNames = (locks: LockInfo[], client: string) =>
      locks
        .filter(({ name, clientId }) => clientId === client && name?.startsWith(prefix))
        .map(({ name = '' }) => name.slice(prefix.length))
        .filter((role) => /^(leader$|uploader$|owner\/)/.test(role))
        .map((role) => role.replace('/', ' of '))
        .sort()
    const leaderLocks = [...held, ...pending].filter(({ name }) => name === `${prefix}leader`)
    const clients = new Set(leaderLocks.map(({ clientId = '' }) => clientId))
    const rows = [...clients].map((client) => [
      [code(client.slice(0, 8).toLowerCase()), ' ', client === ownId && badge('this tab', 'busy')],
      roleNames(held, client).map((role) => badge(role, role === 'leader' ? 'good' : 'plain')),
      muted(roleNames(pending, client).join(', ')),
    ])
    const place = db.status.storage === 'opfs' ? 'on disk' : "in the leader's memory"
    const summary = note(
      code(session.scope),
      ` is ${place}. A frozen tab, or a hidden one in Safari, has no roles, and is not listed.`,
    )
    render(container, table(['Tab', 'Roles', 'In line for'], rows), summary)
  })
}

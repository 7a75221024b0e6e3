// All that a user can change. An action is one write, and is kept as that write's `meta`, so any tab can
// say what a queued write is for, and can make a rejected one again.

import { add, remove, type Write, type WriteEntry, type WriteTransaction } from 'tabstep'
import type { Issue, schema, Tracker } from './schema.js'

/** The demo has no sign-in, so every visitor is the first user. */
const ME = 1

export type Fields = Pick<
  Issue,
  'title' | 'description' | 'status' | 'priority' | 'team' | 'assignee' | 'labels'
>

/** The fields that are chosen from a list. */
export type Property = 'status' | 'priority' | 'team' | 'assignee'

/** All that an action needs to know of its issue. */
type Subject = Pick<Issue, 'id' | 'number'>

/** An outbox outlives a deploy, so a kind of action must keep its form once it has shipped. */
export type Action = { issue: Subject } & (
  | { kind: 'file'; fields: Omit<Fields, 'status'> }
  | { kind: 'edit'; fields: Partial<Fields> }
  | { kind: 'add label' | 'remove label'; label: string }
  | { kind: 'comment'; id: string; body: string }
)

/** The `meta` of `setProperty`. It leaves the value out, because only writes with the same `meta` coalesce. */
type PropertyMeta = { kind: 'set'; issue: Subject; property: Property }

export type Step = (tx: WriteTransaction<typeof schema>) => void

/** Resolves once every tab can see the change, online or not. `also` is part of the same write. */
export function perform(db: Tracker, action: Action, also?: Step): Promise<Write> {
  const { id } = action.issue
  const updated_at = new Date()
  const apply: Step = (tx) => {
    switch (action.kind) {
      case 'file':
        tx.issues.insert({ ...action.fields, id, author_id: ME })
        break
      case 'edit':
        tx.issues.update(id, { ...action.fields, updated_at })
        break
      case 'add label':
        tx.issues.update(id, { labels: add(action.label), updated_at })
        break
      case 'remove label':
        tx.issues.update(id, { labels: remove(action.label), updated_at })
        break
      case 'comment':
        tx.comments.insert({ id: action.id, issue_id: id, author_id: ME, body: action.body })
        tx.issues.update(id, { updated_at })
    }
    also?.(tx)
  }
  return db.write(apply, { meta: action })
}

/** The value shows at once. A change of mind joins the last write, if that has not been sent. */
export function setProperty<P extends Property>(
  db: Tracker,
  issue: Issue,
  property: P,
  value: Issue[P],
): Promise<Write> {
  const meta: PropertyMeta = { kind: 'set', issue: subject(issue), property }
  const patch = { [property]: value, updated_at: new Date() }
  return db.collections.issues.update(issue.id, patch, { meta, coalesce: true })
}

/** A rejection is final for its write, so this makes another. However many tabs ask, it makes only one. */
export function tryAgain(db: Tracker, rejected: WriteEntry): Promise<void> {
  return navigator.locks.request(`try again ${rejected.id}`, async () => {
    const stillListed = await db.writes.get(rejected.id)
    if (!stillListed) return
    await perform(db, actionOf(rejected))
    await db.writes.dismiss(rejected.id)
  })
}

export function actionOf(write: WriteEntry): Action {
  const meta = write.meta as Action | PropertyMeta
  if (meta.kind !== 'set') return meta
  const value = write.ops[0]?.values[meta.property]
  return { kind: 'edit', issue: meta.issue, fields: { [meta.property]: value } }
}

export function subject({ id, number }: Issue): Subject {
  return { id, number }
}

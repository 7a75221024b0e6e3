// All that a user can change. An action is one write, and is also that write's `meta`, so any tab can
// say what a queued write is for, and can make a rejected one again.

import type { Write, WriteEntry, WriteTransaction } from 'tabstep'
import type { Issue, schema, Tracker } from './schema.js'

/** The demo has no sign-in, so every visitor is the first user. */
const ME = 1

export type Fields = Pick<
  Issue,
  'title' | 'description' | 'status' | 'priority' | 'team' | 'assignee' | 'labels'
>

export type Action = { issue: Pick<Issue, 'id' | 'number'> } & (
  | { kind: 'file'; fields: Omit<Fields, 'status'> }
  | { kind: 'edit'; fields: Partial<Fields> }
  | { kind: 'comment'; id: string; body: string }
)

export type Step = (tx: WriteTransaction<typeof schema>) => void

/** Resolves once every tab can see the change, online or not. `also` is part of the same write. */
export function perform(db: Tracker, action: Action, also?: Step): Promise<Write> {
  const { id, number } = action.issue
  const apply: Step = (tx) => {
    switch (action.kind) {
      case 'file':
        tx.issues.insert({ ...action.fields, id, number, author_id: ME })
        break
      case 'edit':
        tx.issues.update(id, { ...action.fields, updated_at: new Date() })
        break
      case 'comment':
        tx.comments.insert({ id: action.id, issue_id: id, author_id: ME, body: action.body })
        tx.issues.update(id, { updated_at: new Date() })
    }
    also?.(tx)
  }
  return db.write(apply, { meta: action })
}

export function actionOf(write: WriteEntry): Action {
  return write.meta as Action
}

/** All that an action needs to know of its issue. */
export function subject({ id, number }: Issue): Action['issue'] {
  return { id, number }
}

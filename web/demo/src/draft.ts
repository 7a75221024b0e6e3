// A form whose changed fields are rows of a local collection, so they outlive a reload and show in every tab.

import { type ChangeEvent, type SyntheticEvent, useState } from 'react'
import type { Step } from './actions.js'
import { useAttempt } from './attempt.js'
import { useQuery } from './database.js'
import type { Tracker } from './schema.js'

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement

export const editForm = (issueId: string) => `edit of ${issueId}`
export const commentForm = (issueId: string) => `comment on ${issueId}`

/** `form` tells its rows from those of other forms. A field with no draft shows its value in `base`. */
export function useDraft<F extends string>(form: string, base: Record<F, string>) {
  type Draft = Partial<Record<F, string>>
  const attempt = useAttempt()
  const { rows } = useQuery((db) => db.collections.drafts.query({ where: { form } }))
  // While this tab's own writes are on their way, or if they fail, the form is ahead of the stored rows.
  const [ahead, setAhead] = useState<Draft>()
  const draft = ahead ?? (Object.fromEntries(rows.map(({ field, value }) => [field, value])) as Draft)
  const values: Record<F, string> = { ...base, ...draft }
  const drafted = Object.keys(draft).length > 0

  async function save(next: Draft, write: (db: Tracker) => unknown): Promise<boolean> {
    setAhead(next)
    const saved = await attempt(write)
    if (saved) setAhead((latest) => (latest === next ? undefined : latest))
    return saved
  }

  function change(field: F, value: string): void {
    const next: Draft = { ...draft, [field]: value }
    const same = value === base[field]
    if (same) delete next[field]
    void save(next, ({ collections: { drafts } }) =>
      same ? drafts.delete({ form, field }) : drafts.upsert({ form, field, value }),
    )
  }

  const forget: Step = (tx) => {
    for (const field of Object.keys(base)) tx.drafts.delete({ form, field })
  }

  /**
   * Empties the form at once, so that a second press sends nothing, and puts the text back if the write fails.
   * With `forget` in the write, the draft goes if and only if the write is kept.
   */
  async function submit(
    event: SyntheticEvent,
    write: (db: Tracker, forget: Step) => unknown,
  ): Promise<boolean> {
    event.preventDefault()
    const saved = await save({}, (db) => write(db, forget))
    if (!saved) setAhead(draft)
    return saved
  }

  return {
    values,
    drafted,
    saved: drafted && rows.length > 0,
    /** The props of a field's control. */
    field: (name: F) => ({
      name,
      value: values[name],
      onChange: ({ target }: ChangeEvent<Control>) => change(name, target.value),
    }),
    submit,
    discard: (event: SyntheticEvent) => submit(event, (db) => db.write(forget)),
  }
}

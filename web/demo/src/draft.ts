// A form whose changed fields are rows of a local collection, so they outlive a reload and show in every tab.

import type { Step } from './actions.js'
import type { Control } from './dom.js'
import { attempt } from './problem.js'
import type { Tracker } from './schema.js'

export interface DraftOptions {
  /** Tells this form's rows from those of other forms. */
  name: string
  signal: AbortSignal
  /** Makes the write. With `forget` in it, the draft goes if and only if the write is kept. */
  submit(values: Record<string, string>, forget: Step): Promise<unknown>
  /** Is told whether there is a draft. */
  changed?(drafted: boolean): void
}

export class Draft {
  readonly #db: Tracker
  readonly #options: DraftOptions
  readonly #controls: Control[]
  /** What a field shows while it has no draft. */
  #base: Record<string, string>
  #stored = new Map<string, string>()
  /** While this tab's own writes are on their way, the form is ahead of the stored rows. */
  #saving = 0

  constructor(db: Tracker, form: HTMLFormElement, options: DraftOptions) {
    const { name, signal, submit } = options
    this.#db = db
    this.#options = options
    this.#controls = [...form.querySelectorAll<Control>('[name]')]
    this.#base = this.#values()

    const stop = db.collections.drafts.query({ where: { form: name } }).subscribe(({ rows }) => {
      this.#stored = new Map(rows.map(({ field, value }) => [field, value]))
      this.#render()
    })
    signal.addEventListener('abort', stop)

    for (const control of this.#controls) control.addEventListener('input', () => this.#keep(control))
    form.addEventListener('submit', (event) => {
      event.preventDefault()
      this.#empty((values) => submit(values, this.#forget))
    })
    form.addEventListener('reset', (event) => {
      event.preventDefault()
      this.#empty(() => db.write(this.#forget))
    })
  }

  /** Fields that the user has not touched follow these values. */
  rebase(base: Record<string, string>): void {
    for (const control of this.#controls) {
      const { name, value } = control
      if (value === this.#base[name] && !this.#stored.has(name)) setValue(control, base[name])
    }
    this.#base = base
  }

  readonly #forget: Step = (tx) => {
    for (const { name: field } of this.#controls) tx.drafts.delete({ form: this.#options.name, field })
  }

  #keep({ name: field, value }: Control): void {
    const key = { form: this.#options.name, field }
    void this.#save(() =>
      this.#db.write((tx) => {
        tx.drafts.delete(key)
        if (value !== this.#base[field]) tx.drafts.insert({ ...key, value })
      }),
    )
  }

  /** Empties the form at once, so that a second press sends nothing. If the write fails, the text is put back. */
  #empty(write: (values: Record<string, string>) => Promise<unknown>): void {
    const values = this.#values()
    this.#fill(this.#base)
    void this.#save(() => write(values)).then((saved) => saved || this.#fill(values))
  }

  async #save(write: () => Promise<unknown>): Promise<boolean> {
    this.#saving++
    const saved = await attempt(write)
    this.#saving--
    if (saved) this.#render()
    return saved
  }

  #render(): void {
    if (this.#saving > 0) return
    this.#fill({ ...this.#base, ...Object.fromEntries(this.#stored) })
    this.#options.changed?.(this.#stored.size > 0)
  }

  #values(): Record<string, string> {
    return Object.fromEntries(this.#controls.map(({ name, value }) => [name, value]))
  }

  #fill(values: Record<string, string>): void {
    for (const control of this.#controls) setValue(control, values[control.name])
  }
}

/** Setting even an equal value could disturb the caret, or a composition. */
function setValue(control: Control, value = ''): void {
  if (control.value !== value) control.value = value
}

import { Collection } from './collection.js'
import type { Schema } from './declaration.js'
import { TabstepError } from './errors.js'
import { Lifetime } from './lifetime.js'
import { Listeners } from './listeners.js'
import type { Session } from './session.js'

export interface DatabaseStatus {
  readonly state: 'open' | 'outdated' | 'closed'
  readonly storage: 'opfs'
  /** Whether this tab hosts the store. */
  readonly leader: boolean
  /** Why the database closed by itself, or what is wrong with it while it is open. */
  readonly error?: TabstepError | undefined
}

/** What `open` resolves with. */
export class Database<S extends Schema> {
  readonly collections: { readonly [N in keyof S]: Collection<S[N]['columns'], S[N]['key']> }
  readonly #session: Session
  readonly #release: (reason: TabstepError) => Promise<void>
  readonly #life = new Lifetime()
  readonly #listeners = new Listeners<DatabaseStatus>()
  #status: DatabaseStatus
  #closing: Promise<void> | undefined

  /** @internal */
  constructor(session: Session, release: (reason: TabstepError) => Promise<void>) {
    this.#session = session
    this.#release = release
    this.#status = this.#read()
    const entries = [...session.members].map(([name, member]) => [
      name,
      new Collection(session, member, this.#life),
    ])
    this.collections = Object.freeze(Object.fromEntries(entries))

    const stop = session.changes.add((member) => this.#update(!member))
    const unwatch = session.life.watch((reason) => this.#life.end(reason))
    this.#life.watch(() => {
      stop()
      unwatch()
      this.#update(true)
    })
  }

  /** It is the same object until it changes. */
  get status(): DatabaseStatus {
    return this.#status
  }

  /** Calls `listener` when the status of the database or of any collection changes. */
  readonly onStatus = (listener: (status: DatabaseStatus) => void): (() => void) => {
    this.#life.check()
    return this.#listeners.add(listener)
  }

  /** Restarts the sources that have failed, and cuts their pauses short, in every tab. */
  retry(): void {
    this.#life.check()
    this.#session.runtime.send({ type: 'retry' })
  }

  /** Fails all that waits, and hands this tab's roles on. Stored rows stay. */
  close(): Promise<void> {
    const reason = new TabstepError('closed', 'the database was closed; call open() to use it again')
    this.#life.end(reason)
    this.#closing ??= this.#release(reason)
    return this.#closing
  }

  #read(): DatabaseStatus {
    const { reason } = this.#life
    const state = !reason ? 'open' : reason.code === 'outdated' ? 'outdated' : 'closed'
    const error = !reason ? this.#session.trouble : reason.code === 'closed' ? undefined : reason
    return { state, storage: 'opfs', leader: !reason && this.#session.leading, ...(error && { error }) }
  }

  #update(ownChange: boolean): void {
    if (ownChange) this.#status = this.#read()
    this.#listeners.notify(this.#status)
  }
}

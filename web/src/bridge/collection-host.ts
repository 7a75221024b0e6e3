import { ElectricSource } from '../api/electric.js'
import { TabstepError, toError, toFault } from '../api/errors.js'
import type { Lifetime } from '../api/lifetime.js'
import type { Declared } from '../schema/declaration.js'
import { migrateRows } from '../schema/migrate.js'
import { aborted } from '../tabs/role.js'
import type { Event, StatusSpec } from './protocol.js'
import type { Runtime } from './runtime-client.js'
import { SourceRun } from './source-run.js'

export interface CollectionStatus {
  /** `error` means that the first load failed. A later failure leaves `ready`, with `error` set. */
  readonly state: StatusSpec['state']
  readonly error?: TabstepError | undefined
  readonly connection: StatusSpec['connection']
  /** When the stored rows were last known to equal the server's. */
  readonly lastSyncedAt?: Date | undefined
  /** How many changes the source has had since its last full load began. */
  readonly received: number
  /** True from the start of a full load, first or not, until its rows are published. */
  readonly replacing: boolean
  /** How far the source has read: Electric's offset, or a custom source's cursor as JSON. */
  readonly position?: string | undefined
  /** Whether this tab runs the source. */
  readonly owner: boolean
}

/** A collection as the page keeps it: its status, and the app's functions that the runtime asks for. */
export class Member {
  status: CollectionStatus = {
    state: 'loading',
    connection: 'connecting',
    received: 0,
    replacing: false,
    owner: false,
  }
  run: SourceRun | undefined
  readonly #runtime: Runtime
  readonly #life: Lifetime
  readonly #changed: () => void

  constructor(
    readonly declared: Declared,
    runtime: Runtime,
    life: Lifetime,
    changed: () => void,
  ) {
    this.#runtime = runtime
    this.#life = life
    this.#changed = changed
  }

  /** Plays the role of owner. */
  async own(resigned: AbortSignal): Promise<undefined> {
    const set = (on: boolean) => {
      this.#runtime.send({ type: 'role', collection: this.declared.table.name, on })
      this.#setStatus({ ...this.status, owner: on })
    }
    const over = aborted(resigned)
    set(true)
    await over
    set(false)
  }

  #setStatus(status: CollectionStatus): void {
    this.status = status
    this.#changed()
  }

  hear(event: Extract<Event, { collection: string }>): void {
    const { source, table } = this.declared
    const runtime = this.#runtime
    if (event.type === 'status') {
      const { error, lastSyncedAt, ...rest } = event.status
      this.#setStatus({
        ...rest,
        ...(error && { error: toError(error) }),
        ...(lastSyncedAt && { lastSyncedAt: new Date(lastSyncedAt) }),
        owner: this.status.owner,
      })
    } else if (event.type === 'migrate') {
      migrateRows(this.declared, event).then(
        (edits) => runtime.send({ type: 'answer', id: event.id, edits }),
        (error) =>
          this.#life.end(error instanceof TabstepError ? error : new TabstepError('internal', `${error}`)),
      )
    } else if (source instanceof ElectricSource) {
      if (event.type !== 'headers') return
      const { id } = event
      source.requestHeaders().then(
        (headers) => runtime.send({ type: 'answer', id, headers }),
        (thrown) =>
          runtime.send({ type: 'answer', id, error: toFault(thrown, `the headers of ${table.name}`) }),
      )
    } else if (event.type === 'start' && source) {
      this.run = new SourceRun(runtime, table, event.run)
      this.run.start(source, event.cursor)
    } else if (event.type === 'stop') {
      this.run?.life.end(toError(event.error))
    } else if (event.type === 'subset') {
      this.run?.subset(event.id, event.query)
    }
  }
}

import { ElectricSource } from '../api/electric.js'
import { TabstepError, toError, toFault } from '../base/errors.js'
import type { Lifetime } from '../base/lifetime.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { migrateRows } from '../schema/migrate.js'
import { whenAborted } from '../tabs/signals.js'
import type { AnswerCommand, Event, MigrateEvent, StatusSpec } from './protocol.js'
import type { RuntimeClient } from './runtime-client.js'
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

/** A collection's status until the runtime has told of it. */
export const FIRST_STATUS: CollectionStatus = Object.freeze({
  state: 'loading',
  connection: 'connecting',
  received: 0,
  replacing: false,
  owner: false,
})

type CollectionEvent = Extract<Event, { collection: string }>

/** The page's side of one collection. It keeps the status, and calls the app's functions when the runtime asks. */
export class CollectionHost {
  status = FIRST_STATUS
  /** The latest run of a custom source in this page. An Electric source runs in the runtime. */
  sourceRun: SourceRun | undefined
  readonly #runtime: RuntimeClient
  readonly #lifetime: Lifetime
  readonly #onStatusChange: () => void

  constructor(
    readonly declared: DeclaredCollection,
    runtime: RuntimeClient,
    lifetime: Lifetime,
    onStatusChange: () => void,
  ) {
    this.#runtime = runtime
    this.#lifetime = lifetime
    this.#onStatusChange = onStatusChange
  }

  /** Has the runtime run the collection's source until `released` aborts. */
  async actAsOwner(released: AbortSignal): Promise<undefined> {
    const whenReleased = whenAborted(released)
    this.#setOwner(true)
    await whenReleased
    this.#setOwner(false)
  }

  onEvent(event: CollectionEvent): void {
    switch (event.type) {
      case 'status':
        this.#onStatus(event.status)
        break
      case 'migrate':
        this.#migrate(event)
        break
      case 'headers':
        answerWithHeaders(this.declared, event.id, (answer) => this.#runtime.send(answer))
        break
      case 'start':
        this.#startSource(event.run, event.cursor)
        break
      case 'stop':
        this.sourceRun?.lifetime.end(toError(event.error))
        break
      case 'subset':
        this.sourceRun?.loadSubset(event.id, event.query)
        break
    }
  }

  #setOwner(owner: boolean): void {
    this.#runtime.send({ type: 'role', collection: this.declared.table.name, on: owner })
    this.#setStatus({ ...this.status, owner })
  }

  #onStatus({ error, lastSyncedAt, ...others }: StatusSpec): void {
    this.#setStatus({
      ...others,
      ...(error && { error: toError(error) }),
      ...(lastSyncedAt && { lastSyncedAt: new Date(lastSyncedAt) }),
      owner: this.status.owner,
    })
  }

  #setStatus(status: CollectionStatus): void {
    this.status = status
    this.#onStatusChange()
  }

  /** A migration that fails closes the database. */
  #migrate(event: MigrateEvent): void {
    migrateRows(this.declared, event).then(
      (edits) => this.#runtime.send({ type: 'answer', id: event.id, edits }),
      (thrown) => {
        const error = thrown instanceof TabstepError ? thrown : new TabstepError('internal', `${thrown}`)
        this.#lifetime.end(error)
      },
    )
  }

  #startSource(runId: string, cursor: string | undefined): void {
    const { source, table } = this.declared
    if (!source || source instanceof ElectricSource) return
    this.sourceRun = new SourceRun(this.#runtime, table, runId)
    this.sourceRun.start(source, cursor)
  }
}

/** Asks the app for the headers of a source's next request, and sends them as the answer to the question of that id. */
export function answerWithHeaders(
  { source, table }: DeclaredCollection,
  id: number,
  send: (answer: AnswerCommand) => void,
): void {
  if (!(source instanceof ElectricSource)) return
  source.requestHeaders().then(
    (headers) => send({ type: 'answer', id, headers }),
    (thrown) => send({ type: 'answer', id, error: toFault(thrown, `the headers of ${table.name}`) }),
  )
}

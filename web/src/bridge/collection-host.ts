import { ElectricSource } from '../api/electric.js'
import { TabstepError, toError, toFault } from '../base/errors.js'
import type { Lifetime } from '../base/lifetime.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { migrateRows } from '../schema/migrate.js'
import { fromPartitionCells } from '../schema/partitions.js'
import { whenAborted } from '../tabs/signals.js'
import type { AnswerCommand, AskPartitionParamsEvent, Event, MigrateEvent, StatusSpec } from './protocol.js'
import type { RuntimeClient } from './runtime-client.js'
import { SourceRun } from './source-run.js'

/** How the source of a collection, or of one partition, is doing. */
export interface SourceStatus {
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
}

/** Of a collection that has partitions, it sums up those that this tab uses. */
export interface CollectionStatus extends SourceStatus {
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
  /** How many commits have evicted rows of the collection, in the present store. */
  evictions = 0
  /** The latest run of a custom source in this page. An Electric source runs in the runtime. */
  sourceRun: SourceRun | undefined
  readonly #runtime: RuntimeClient
  readonly #lifetime: Lifetime
  readonly #onStatusChange: () => void
  readonly #onEvicted: () => void

  constructor(
    readonly declared: DeclaredCollection,
    runtime: RuntimeClient,
    lifetime: Lifetime,
    { onStatusChange, onEvicted }: { onStatusChange(): void; onEvicted(): void },
  ) {
    this.#runtime = runtime
    this.#lifetime = lifetime
    this.#onStatusChange = onStatusChange
    this.#onEvicted = onEvicted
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
        this.#setStatus({ ...toSourceStatus(event.status), owner: this.status.owner })
        break
      case 'evicted':
        this.evictions = event.count
        this.#onEvicted()
        break
      case 'partitionParams':
        this.#answerWithParams(event)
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

  #answerWithParams({ id, values }: AskPartitionParamsEvent): void {
    const { source, table } = this.declared
    if (!(source instanceof ElectricSource)) return
    try {
      this.#runtime.send({
        type: 'answer',
        id,
        params: source.paramsOfPartition(fromPartitionCells(table, values)),
      })
    } catch (thrown) {
      this.#runtime.send({
        type: 'answer',
        id,
        error: toFault(thrown, `the partitionParams of ${table.name}`),
      })
    }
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

export function toSourceStatus({ error, lastSyncedAt, ...others }: StatusSpec): SourceStatus {
  return {
    ...others,
    ...(error && { error: toError(error) }),
    ...(lastSyncedAt && { lastSyncedAt: new Date(lastSyncedAt) }),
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

import { newDeferred } from '../base/deferred.js'
import type { Edit, ResultEvent } from '../bridge/protocol.js'
import type { Table } from '../schema/table.js'
import type { DatabaseContext } from './context.js'
import type { EarlyView } from './early-view.js'
import { Subscription, type SubscriptionSpec } from './subscription.js'

/** The rows of one preview. */
interface PreviewedRows {
  table: Table
  keys: Set<string>
}

/** For as long as a query has subscribers, asks for its preview and shows that. */
export class PreviewedQuery<R> {
  readonly #context: DatabaseContext
  #cancel = () => {}
  #isStopped = false
  #rows: PreviewedRows | undefined

  constructor(context: DatabaseContext, spec: SubscriptionSpec<R>, view: EarlyView<R>) {
    this.#context = context
    const { table } = view
    const command = structuredClone(spec.subscribeCommand(0))
    if (!table || command.type !== 'subscribe' || !view.isBlank) return
    const show = (event: ResultEvent) => {
      if (!view.isBlank) return
      const decodeRow = spec.rowDecoder(event)
      const rows = (event.rows ?? []).filter(Array.isArray).map(decodeRow)
      this.#rows = { table, keys: new Set(rows.map((row) => table.keyText(row))) }
      context.writeGate.previews.add(this.#rows)
      const notifyApp = view.showPreview(Object.freeze(rows), !!event.hasMore)
      notifyApp?.()
    }
    context.client.withSession(({ previewer }) => {
      if (!this.#isStopped) this.#cancel = previewer.request(command, show)
    })
  }

  /** Call it when the query has its answer from the store, which then has the preview's rows too. */
  onComplete(): void {
    if (this.#rows) this.#context.writeGate.previews.delete(this.#rows)
  }

  stop(): void {
    this.#isStopped = true
    this.#cancel()
  }
}

/**
 * Holds back a write to a row that only a preview has shown, until the store has the row. The store would
 * otherwise refuse to update it. Later writes wait behind that one, so that they keep their order.
 */
export class WriteGate {
  /** The previews whose rows the store may lack. */
  readonly previews = new Set<PreviewedRows>()
  /** Resolves once the last write that is waiting has been sent. */
  #lastWaiting: Promise<unknown> | undefined

  /** Calls `send` at once, unless the write must wait. */
  pass<T>(context: DatabaseContext, edits: readonly Edit[], send: () => Promise<T>): Promise<T> {
    const arrivals = [...this.previews].flatMap((preview) => awaitPreviewedRows(context, preview, edits))
    if (arrivals.length === 0 && !this.#lastWaiting) return send()
    const turn = Promise.all([this.#lastWaiting, ...arrivals])
    const answered = turn.then(send)
    const sent = turn.then(() => {
      if (this.#lastWaiting === sent) this.#lastWaiting = undefined
    })
    this.#lastWaiting = sent
    return answered
  }
}

/** Returns a promise for each row of the preview that the edits change. A later write need not wait for it again. */
function awaitPreviewedRows(
  context: DatabaseContext,
  { table, keys }: PreviewedRows,
  edits: readonly Edit[],
) {
  const changes = edits.filter(({ collection, op }) => collection === table.name && op !== 'insert')
  return changes.flatMap(({ row }) => {
    const key = table.key.map((name) => [name, table.decodeValue(table.column(name), row[name] ?? null)])
    const wasPreviewed = keys.delete(table.keyText(Object.fromEntries(key)))
    return wasPreviewed ? [awaitRow(context, table, row)] : []
  })
}

/** Resolves once the store has the row, or knows that the server has none, or cannot find out for now. */
function awaitRow(context: DatabaseContext, table: Table, cells: Edit['row']): Promise<void> {
  const args = table.key.map((column) => ({ op: 'eq' as const, column, values: [cells[column] ?? null] }))
  const spec: SubscriptionSpec<unknown> = {
    subscribeCommand: (id) => ({
      type: 'subscribe',
      id,
      collection: table.name,
      query: { where: { op: 'and', args } },
    }),
    rowDecoder: () => (row) => row,
  }
  const { promise, resolve } = newDeferred()
  const subscription = new Subscription(context, spec, ({ rows, error }, { settled }) => {
    if (rows.length > 0 || error || settled) resolve()
    return undefined
  })
  return promise.then(() => subscription.close())
}

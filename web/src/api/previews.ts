import type { ResultEvent } from '../bridge/protocol.js'
import { Forgetter } from '../remembered/forgetter.js'
import { withinLimit } from '../schema/filter.js'
import { whenAborted } from '../tabs/signals.js'
import type { DatabaseContext } from './context.js'
import type { EarlyView } from './early-view.js'
import type { Result } from './live.js'
import type { SubscriptionSpec } from './subscription.js'
import type { PreviewedRows } from './write-gate.js'

/** For as long as a query has subscribers, asks for its preview and shows that. */
export class PreviewedQuery<R> {
  readonly #context: DatabaseContext
  readonly #spec: SubscriptionSpec<R>
  readonly #view: EarlyView<R>
  /** Aborts when the query loses its subscribers, or has its answer. */
  readonly #stopper = new AbortController()
  #previewed: PreviewedRows | undefined
  /** Whether a write to the collection has resolved since the preview, in any tab. */
  #isOutdated = false
  #isSourceFailing = false

  constructor(context: DatabaseContext, spec: SubscriptionSpec<R>, view: EarlyView<R>) {
    this.#context = context
    this.#spec = spec
    this.#view = view
    const command = structuredClone(spec.subscribeCommand(0))
    if (command.type !== 'subscribe' || !view.isBlank) return
    context.client.withSession(({ previewer }) => {
      if (this.#stopper.signal.aborted) return
      const cancel = previewer.request(command, (event) => this.#show(event))
      void whenAborted(this.#stopper.signal).then(cancel)
    })
  }

  /** Call it before the view is given the result. */
  onStoreResult({ complete, error }: Result<R>): void {
    if (!this.#previewed) return
    if (complete) {
      this.#context.writeGate?.remove(this.#previewed)
      this.stop()
    }
    this.#isSourceFailing = !!error
    if (this.#hidesWrites) this.#view.endPreview()
  }

  stop(): void {
    this.#stopper.abort()
  }

  /** A preview lacks the user's inserts and deletes. That is for a moment only, unless the store's answer cannot come. */
  get #hidesWrites(): boolean {
    return this.#isOutdated && this.#isSourceFailing
  }

  #show(event: ResultEvent): void {
    const { shape, isBlank } = this.#view
    const table = shape?.table
    const command = structuredClone(this.#spec.subscribeCommand(0))
    if (!table || !isBlank || command.type !== 'subscribe' || this.#stopper.signal.aborted) return
    // The limit may have been lowered since the preview was asked for.
    const all = (event.rows ?? []).filter(Array.isArray)
    const decodeRow = this.#spec.rowDecoder(event)
    const rows = withinLimit(all, command.query).map((cells) => decodeRow(cells))
    this.#previewed = { table, command, keys: new Set(rows.map((row) => table.keyText(row))) }
    this.#context.writeGate?.add(this.#previewed)
    Forgetter.of(this.#context.scope).watch((groups) => {
      if (groups.includes(table.name)) this.#onWrite()
    }, this.#stopper.signal)
    const notifyApp = this.#view.showPreview(Object.freeze(rows), !!event.hasMore || rows.length < all.length)
    notifyApp?.()
  }

  #onWrite(): void {
    this.#isOutdated = true
    if (!this.#hidesWrites) return
    const notifyApp = this.#view.dropPreview()
    notifyApp?.()
  }
}

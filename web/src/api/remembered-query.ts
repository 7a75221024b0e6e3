import type { Cell, Command, ResultEvent } from '../bridge/protocol.js'
import type { Question } from '../remembered/cache.js'
import { pause, whenAborted } from '../tabs/signals.js'
import type { DatabaseContext } from './context.js'
import type { EarlyView } from './early-view.js'
import type { Result } from './live.js'
import type { RememberedResults } from './remembered-results.js'
import { Subscription, type SubscriptionSpec } from './subscription.js'

/** A larger result is not remembered. */
const MAX_ROWS = 1000
const MAX_CHARACTERS = 100_000

/** An open store mostly answers sooner than this, and older rows should not flash up just before its own. */
const HEAD_START_OF_OPEN_STORE_MS = 50

/** What is remembered of a result. */
interface Answer extends Pick<ResultEvent, 'columns'> {
  rows: readonly Cell[][]
  hasMore: boolean
}

/** For as long as a query has subscribers, recalls its last result and saves its next ones. */
export class RememberedQuery<R> {
  readonly #context: DatabaseContext
  readonly #results: RememberedResults
  readonly #spec: SubscriptionSpec<R>
  readonly #view: EarlyView<R>
  /** The query as it was first subscribed, whatever its limit has become. The next visit will ask for that. */
  readonly #command: Command
  readonly #question: Question
  readonly #stopper = new AbortController()
  /** Aborts when the query loses its subscribers, or the database closes. */
  readonly #stopped: AbortSignal
  /** True once the group has been forgotten, which may have been after the cache was read. */
  #isRecallVoid = false
  /** How many rows the store's last result has. It is undefined unless that is worth saving. */
  #rowCount: number | undefined

  constructor(
    context: DatabaseContext,
    results: RememberedResults,
    spec: SubscriptionSpec<R>,
    view: EarlyView<R>,
  ) {
    this.#context = context
    this.#results = results
    this.#spec = spec
    this.#view = view
    this.#command = structuredClone(spec.subscribeCommand(0))
    this.#question = results.questionOf(this.#command)
    this.#stopped = AbortSignal.any([this.#stopper.signal, context.lifetime.signal])
    results.watch(this.#question.group, () => this.#onForgotten(), this.#stopper.signal)
    // Remembered rows stay on screen when the database ends, so a write or a wipe must still reach them.
    void whenAborted(this.#stopped).then(() => this.#stopIfIdle())
    // A cache that is missing or damaged only costs time.
    if (view.isBlank) this.#recall().catch(() => {})
  }

  stop(): void {
    this.#stopper.abort()
    this.#results.saveQueue.remove(this)
  }

  onStoreResult({ rows, error }: Result<R>, settled: boolean): void {
    this.#rowCount = settled && !error ? rows.length : undefined
    this.#saveSoon()
  }

  #onForgotten(): void {
    this.#isRecallVoid = true
    this.#saveSoon()
    const notifyApp = this.#view.dropRemembered()
    this.#stopIfIdle()
    notifyApp?.()
  }

  #stopIfIdle(): void {
    if (this.#stopped.aborted && !this.#view.showsRemembered) this.stop()
  }

  async #recall(): Promise<void> {
    const isWanted = () => this.#view.isBlank && !this.#isRecallVoid && !this.#stopped.aborted
    if (this.#context.client.hasOpened) await pause(HEAD_START_OF_OPEN_STORE_MS, this.#stopped)
    const text = isWanted() && (await this.#results.recall(this.#question))
    if (!text || !isWanted()) return
    const { rows, columns, hasMore }: Answer = JSON.parse(text)
    const decodeRow = this.#spec.rowDecoder({ type: 'result', id: 0, columns })
    const decoded = rows.map((cells) => decodeRow(cells))
    const notifyApp = this.#view.showRemembered(Object.freeze(decoded), hasMore)
    notifyApp?.()
  }

  #saveSoon(): void {
    if (this.#rowCount !== undefined) this.#results.saveQueue.add(this)
  }

  async save(): Promise<void> {
    if (this.#rowCount === undefined || this.#stopped.aborted) return
    const { cache } = this.#results
    const firstLimit = limitOf(this.#command)
    // With a lower limit now, reading the first query again could load rows that nobody wants.
    if (limitOf(this.#spec.subscribeCommand(0)) < firstLimit) return
    if (Math.min(this.#rowCount, firstLimit) > MAX_ROWS) return cache.delete(this.#question)

    // The result on screen may lag a write that has resolved. One that is read after the seal is taken cannot.
    const seal = await this.#results.takeSeal(this.#question.group)
    const answer = seal && (await this.#readAnew())
    if (!seal || !answer) return
    const text = JSON.stringify(answer)
    if (text.length > MAX_CHARACTERS) await cache.delete(this.#question)
    else await cache.write(this.#question, seal, text)
  }

  /** Resolves with the first result of a new subscription, unless that is not worth saving. */
  #readAnew(): Promise<Answer | undefined> {
    if (this.#stopped.aborted) return Promise.resolve(undefined)
    let columns: Answer['columns']
    const undecoded: SubscriptionSpec<Cell[]> = {
      subscribeCommand: (id) => ({ ...this.#command, id }),
      rowDecoder(event) {
        columns = event.columns
        return (cells) => cells
      },
    }
    return new Promise((resolve) => {
      const answered = new AbortController()
      const subscription = new Subscription(this.#context, undecoded, ({ rows, hasMore, error }, facts) => {
        resolve(facts.settled && !error ? { rows, columns, hasMore } : undefined)
        answered.abort()
        return undefined
      })
      void whenAborted(AbortSignal.any([answered.signal, this.#stopped])).then(() => {
        subscription.close()
        resolve(undefined)
      })
    })
  }
}

function limitOf(command: Command): number {
  const limit = 'query' in command ? command.query.limit : undefined
  return limit ?? Number.POSITIVE_INFINITY
}

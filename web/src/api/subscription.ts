// One subscription in the runtime: to a window, to a nested query, or to a rerun query such as SQL, a count or a search.

import { TabstepError, toError } from '../base/errors.js'
import type { Command, ResultEvent } from '../bridge/protocol.js'
import type { NotifyApp } from '../bridge/runtime-client.js'
import { decodeRows, type RowDecoder } from '../schema/row-shape.js'
import type { Session } from '../tabs/session.js'
import type { DatabaseContext } from './context.js'
import type { Result } from './live.js'

/** What a subscription asks of the runtime, and how it reads the answer. */
export interface SubscriptionSpec<R> {
  subscribeCommand(id: number): Command
  /** Returns the function that decodes each row of this event. */
  rowDecoder(event: ResultEvent): RowDecoder<R>
}

/** What the page knows of a result, beyond what the app is told. */
export interface ResultFacts {
  /** Waiting would not improve the result: it is complete, has failed, or can never be complete. */
  settled: boolean
  /** The result covers only the rows that an on-demand collection happens to have loaded. */
  neverComplete?: boolean
}

/** Records a result without calling the app, and may return a function that does call it. */
type OnResult<R> = (result: Result<R>, facts: ResultFacts) => NotifyApp | undefined

export const EMPTY_RESULT: Result<never> = Object.freeze({
  rows: Object.freeze([]),
  complete: false,
  hasMore: false,
})

type QueryCommand = Extract<Command, { type: 'subscribe' | 'select' | 'nest' }>

function isQuery(command: Command): command is QueryCommand {
  return ['subscribe', 'select', 'nest'].includes(command.type)
}

/** It subscribes as it is made, or as soon as there is a runtime. If the database has ended, its result comes at once. */
export class Subscription<R> {
  /** It is undefined until the runtime has been asked. */
  id: number | undefined
  hasResult = false
  /** Whether the last result was settled. */
  settled = false
  readonly #context: DatabaseContext
  readonly #spec: SubscriptionSpec<R>
  readonly #onResult: OnResult<R>
  #lastResult: Result<R> = EMPTY_RESULT
  #removeEndListener = () => {}
  #stopFollowingKeys = () => {}
  /** It is set while the rows are from before a temporary key was replaced. */
  #stopLagging: (() => void) | undefined
  #shownResult: (() => Result<R>) | undefined
  #closed = false

  constructor(context: DatabaseContext, spec: SubscriptionSpec<R>, onResult: OnResult<R>) {
    this.#context = context
    this.#spec = spec
    this.#onResult = onResult
    if (context.lifetime.endReason) {
      this.#onDatabaseEnd(context.lifetime.endReason)
      return
    }
    this.#removeEndListener = context.lifetime.onEnd((reason) => this.#onDatabaseEnd(reason))
    context.client.withSession((session) => {
      if (!this.#closed) this.#start(session)
    })
  }

  #start(session: Session): void {
    const keys = session.temporaryKeys
    const command = this.#spec.subscribeCommand(0)
    if (!keys || !isQuery(command) || !keys.mayBeIn(command)) {
      this.#subscribe(session, (id) => this.#spec.subscribeCommand(id))
      return
    }
    // A query that names a temporary key asks again with the real one, and keeps its rows meanwhile (law R2).
    let asked = command
    const followKeys = () => {
      const wanted = keys.queryWithRealKeys(asked)
      if (this.id !== undefined && JSON.stringify(wanted) === JSON.stringify(asked)) return
      asked = wanted
      if (this.hasResult) this.#stopLagging ??= keys.addLaggingQuery()
      // The app may have set another limit since.
      const { limit } = command.query
      this.#unsubscribe()
      this.#subscribe(session, (id) => ({ ...wanted, id, query: { ...wanted.query, limit } }))
    }
    this.#stopFollowingKeys = keys.changes.add(followKeys)
    if (keys.hasLoaded) followKeys()
  }

  #subscribe({ runtime, shownResults }: Session, makeCommand: (id: number) => Command): void {
    this.id = runtime.addResultHandler((event) => this.#onEvent(event))
    runtime.send(makeCommand(this.id))
    if (this.#shownResult) shownResults.set(this.id, this.#shownResult)
  }

  #unsubscribe(): void {
    if (this.id === undefined) return
    this.#stopResults()
    this.#context.client.session?.shownResults.delete(this.id)
    this.#context.client.send({ type: 'unsubscribe', id: this.id })
  }

  /** The runtime does not know of provisional rows, so the inspector asks the page for what is shown. */
  showToInspector(shownResult: () => Result<R>): void {
    this.#shownResult = shownResult
    if (!this.#closed && this.id !== undefined)
      this.#context.client.session?.shownResults.set(this.id, shownResult)
  }

  close(): void {
    this.#closed = true
    this.#removeEndListener()
    this.#stopFollowingKeys()
    this.#endLag()
    this.#unsubscribe()
  }

  #endLag(): void {
    this.#stopLagging?.()
    this.#stopLagging = undefined
  }

  #stopResults(): void {
    if (this.id !== undefined) this.#context.client.session?.runtime.removeResultHandler(this.id)
  }

  #onEvent(event: ResultEvent): NotifyApp | undefined {
    const { complete = false, hasMore = false, partial: neverComplete = false, error, retried } = event
    this.#endLag()
    let rows: readonly R[]
    try {
      rows = decodeRows(event.rows ?? [], this.#spec.rowDecoder(event), this.#lastResult.rows)
    } catch (cause) {
      // Take no more results, because they would refer to the rows that this one failed to decode.
      this.#stopResults()
      const unreadable = new TabstepError('internal', `a result cannot be read (${cause})`, { cause })
      return this.#record({ ...this.#lastResult, error: unreadable }, { settled: true })
    }
    // A failure that the source is retrying is shown, but does not settle the result.
    const fault = error ?? (neverComplete ? undefined : retried)
    const result = { rows, complete, hasMore, ...(fault && { error: toError(fault) }) }
    return this.#record(result, { settled: complete || !!error || neverComplete, neverComplete })
  }

  /** The last rows stay, with the error. But those of a user who has logged out must leave the screen. */
  #onDatabaseEnd(reason: TabstepError): void {
    this.close()
    const { session } = this.#context.client
    if (session && reason.code === 'outdated') {
      this.#removeEndListener = session.untilWiped.onEnd((wiped) => this.#failNow(EMPTY_RESULT, wiped))
      if (session.untilWiped.hasEnded) return
    }
    this.#failNow(reason.code === 'wiped' ? EMPTY_RESULT : this.#lastResult, reason)
  }

  #failNow(result: Result<R>, error: TabstepError): void {
    const notifyApp = this.#record({ ...result, error }, { settled: true })
    notifyApp?.()
  }

  #record(result: Result<R>, facts: ResultFacts): NotifyApp | undefined {
    this.#lastResult = Object.freeze(result)
    this.hasResult = true
    this.settled = facts.settled
    return this.#onResult(this.#lastResult, facts)
  }
}

import { newDeferred } from '../base/deferred.js'
import type { Edit, SubscribeCommand } from '../bridge/protocol.js'
import type { Table } from '../schema/table.js'
import type { DatabaseContext } from './context.js'
import { Subscription, type SubscriptionSpec } from './subscription.js'

/** How long a failing source may keep writes off the disk that the store would take without the previewed rows. */
const MAX_WAIT_WHILE_FAILING_MS = 5000

/** The rows of one preview, and the query that brings them into the store. */
export interface PreviewedRows {
  table: Table
  command: SubscribeCommand
  keys: ReadonlySet<string>
}

/** By scope. The databases of a page show each other's updates, so their writes must keep one order. */
const gatesInThisPage = new Map<string, WriteGate>()

/**
 * Holds back a write to a row that only a preview has shown, until the store has the row. The store would
 * otherwise refuse to update it. Later writes wait behind that one, so that they keep their order.
 */
export class WriteGate {
  /** The previews whose rows the store may lack, each with the wait for those if a write has begun one. */
  readonly #previews = new Map<PreviewedRows, Promise<void> | undefined>()
  /** Resolves once the last write that is waiting has been sent. */
  #lastSent: Promise<unknown> | undefined
  /** Resolves once a write is waiting that updates no previewed row. */
  #storableWrite = newDeferred()

  static inThisPage(scope: string): WriteGate {
    const gate = gatesInThisPage.get(scope) ?? new WriteGate()
    gatesInThisPage.set(scope, gate)
    return gate
  }

  add(preview: PreviewedRows): void {
    this.#previews.set(preview, undefined)
  }

  remove(preview: PreviewedRows): void {
    this.#previews.delete(preview)
  }

  /** Calls `send` at once, unless the write must wait. It settles as `send` does. */
  pass<T>(context: DatabaseContext, edits: readonly Edit[], send: () => Promise<T>): Promise<T> {
    const needed = [...this.#previews.keys()].filter((preview) =>
      edits.some((edit) => changesRowOf(preview, edit)),
    )
    if (needed.length === 0 && !this.#lastSent) return send()
    const updates = edits.filter(({ op }) => op === 'update')
    const needsRows = needed.some((preview) => updates.some((edit) => changesRowOf(preview, edit)))
    if (!needsRows) this.#storableWrite.resolve()
    const arrivals = needed.map((preview) => this.#awaitRows(context, preview))
    // The answer is wrapped, so that the next write waits for the sending alone.
    const sent = Promise.all([this.#lastSent, ...arrivals]).then(() => {
      if (this.#lastSent === sent) this.#onEmpty()
      return { answered: send() }
    })
    this.#lastSent = sent
    return sent.then(({ answered }) => answered)
  }

  #onEmpty(): void {
    this.#lastSent = undefined
    this.#storableWrite = newDeferred()
  }

  #awaitRows(context: DatabaseContext, preview: PreviewedRows): Promise<void> {
    const arrival =
      this.#previews.get(preview) ??
      awaitAnswer(context, preview.command, this.#storableWrite.promise).then((isComplete) => {
        if (isComplete) this.remove(preview)
        else if (this.#previews.has(preview)) this.add(preview)
      })
    this.#previews.set(preview, arrival)
    return arrival
  }
}

function changesRowOf({ table, keys }: PreviewedRows, { collection, op, row }: Edit): boolean {
  if (collection !== table.name || op === 'insert') return false
  return keys.has(table.keyText(table.decodeCells(row)))
}

/**
 * Resolves with true once the store's answer to a query is complete. It resolves with false if that fails
 * for good, or has been failing for a while and `mayGiveUp` has resolved.
 */
async function awaitAnswer(
  context: DatabaseContext,
  command: SubscribeCommand,
  mayGiveUp: Promise<void>,
): Promise<boolean> {
  const spec: SubscriptionSpec<unknown> = {
    subscribeCommand: (id) => ({ ...command, id }),
    rowDecoder: () => (cells) => cells,
  }
  const ended = newDeferred()
  let isComplete = false
  let timer: ReturnType<typeof setTimeout> | undefined
  const subscription = new Subscription(context, spec, ({ complete, error }, { settled }) => {
    isComplete = complete
    if (settled) ended.resolve()
    else if (error) timer ??= setTimeout(() => mayGiveUp.then(ended.resolve), MAX_WAIT_WHILE_FAILING_MS)
    return undefined
  })
  await ended.promise
  clearTimeout(timer)
  subscription.close()
  return isComplete
}

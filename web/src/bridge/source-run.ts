import type { Source, SourceContext, Subset, Transaction } from '../api/source.js'
import { TabstepError, toFault } from '../base/errors.js'
import { Lifetime } from '../base/lifetime.js'
import { toWhere } from '../schema/filter.js'
import { toMetadataJson } from '../schema/json.js'
import type { Table } from '../schema/table.js'
import type { Columns } from '../schema/types.js'
import { toTxid } from '../schema/values.js'
import type { Command, QuerySpec } from './protocol.js'
import type { RuntimeClient } from './runtime-client.js'

/** A command of a source, before it is given the names of its collection and its run. */
type SourceCommand<C = Command> = C extends { run: string } ? Omit<C, 'collection' | 'run'> : never

type AnySourceContext = SourceContext<Columns, string>

/**
 * One run of a custom source, from its start until it ends. It passes the source's calls to the runtime,
 * which checks them.
 */
export class SourceRun {
  readonly lifetime = new Lifetime()
  readonly #runtime: RuntimeClient
  readonly #table: Table
  readonly #runId: string
  /** Transactions are numbered from 1 within a run. */
  #lastTransaction = 0
  #markedReady = false
  #subsetHandler: Parameters<AnySourceContext['onSubset']>[0] | undefined
  readonly #runningSubsets = new Map<number, AbortController>()

  constructor(runtime: RuntimeClient, table: Table, runId: string) {
    this.#runtime = runtime
    this.#table = table
    this.#runId = runId
  }

  async start(source: Source<Columns, string>, cursor: string | undefined): Promise<void> {
    this.lifetime.onEnd((reason) => {
      for (const controller of this.#runningSubsets.values()) controller.abort(reason)
    })
    try {
      await source({
        cursor: cursor === undefined ? undefined : JSON.parse(cursor),
        signal: this.lifetime.signal,
        baseline: async () => {
          const { rows = [] } = await this.#call((id) => ({ type: 'baseline', id }))
          return rows.map((cells) => this.#table.decodeRow(cells))
        },
        onSubset: (handler) => {
          if (this.#markedReady) throw new TabstepError('source-failed', 'call onSubset() before markReady()')
          this.#subsetHandler = handler
          this.#send({ type: 'onSubset' })
        },
        begin: () => this.#begin(),
        markReady: () => {
          this.#markedReady = true
          this.#send({ type: 'ready' })
        },
      })
      this.#send({ type: 'returned' })
    } catch (thrown) {
      this.#send({ type: 'failed', error: toFault(thrown, `the source of ${this.#table.name}`) })
    }
  }

  /** Has the source's handler load a subset, and tells the runtime when it has. */
  async loadSubset(id: number, { where = { op: 'and' }, orderBy = [], limit }: QuerySpec): Promise<void> {
    const controller = new AbortController()
    const lastTransactionBefore = this.#lastTransaction
    this.#runningSubsets.set(id, controller)
    try {
      const order = orderBy.map(({ column, descending }) => ({ [column]: descending ? 'desc' : 'asc' }))
      const subset = { where: toWhere(this.#table, where), orderBy: order, limit }
      await this.#subsetHandler?.(subset as Subset<Columns>, controller.signal)
      this.#runtime.send({ type: 'answer', id })
    } catch (thrown) {
      this.#runtime.send({
        type: 'answer',
        id,
        error: toFault(thrown, `the subset handler of ${this.#table.name}`),
      })
      // If a transaction that began since is still open, it may be the handler's, and the source starts again.
      this.#send({ type: 'threw', tx: lastTransactionBefore })
    } finally {
      this.#runningSubsets.delete(id)
    }
  }

  cancelSubset(id: number): void {
    this.#runningSubsets.get(id)?.abort(new TabstepError('aborted', 'no query wants this subset any more'))
  }

  #withRunId(command: SourceCommand): Command {
    return { ...command, collection: this.#table.name, run: this.#runId }
  }

  #send(command: SourceCommand): void {
    if (!this.lifetime.hasEnded) this.#runtime.send(this.#withRunId(command))
  }

  async #call(command: (id: number) => SourceCommand) {
    this.lifetime.throwIfEnded()
    return this.#runtime.call((id) => this.#withRunId(command(id)))
  }

  #begin(): Transaction<Columns, string> {
    const table = this.#table
    this.#lastTransaction++
    const tx = this.#lastTransaction
    let endedAs: 'committed' | 'abandoned' | undefined
    const throwIfEnded = () => {
      if (endedAs) throw new TabstepError('aborted', `this transaction was ${endedAs}; begin another`)
    }
    const send = (command: SourceCommand) => {
      throwIfEnded()
      this.#send(command)
    }
    send({ type: 'begin', tx })
    return {
      reserve: () => {
        this.lifetime.throwIfEnded()
        send({ type: 'reserve', tx })
      },
      replace: () => send({ type: 'replace', tx }),
      upsert: (row) => send({ type: 'upsert', tx, row: table.encodeRow(row) }),
      delete: (key) => send({ type: 'delete', tx, row: table.encodeKey(key) }),
      update: (key, patch) => send({ type: 'update', tx, row: table.encodeUpdate(key, patch) }),
      confirm: (txid) => send({ type: 'addTxid', tx, txid: toTxid(txid) }),
      commit: async (cursor) => {
        throwIfEnded()
        const text = cursor === undefined ? undefined : toMetadataJson(cursor, 'a cursor')
        endedAs = 'committed'
        await this.#call((id) => ({ type: 'commit', id, tx, cursor: text }))
      },
      abandon: () => {
        if (endedAs) return
        send({ type: 'abandon', tx })
        endedAs = 'abandoned'
      },
    }
  }
}

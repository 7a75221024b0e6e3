import { TabstepError, toFault } from '../api/errors.js'
import { Lifetime } from '../api/lifetime.js'
import type { Source, SourceContext, Subset, Transaction } from '../api/source.js'
import { toWhere } from '../schema/filter.js'
import { toSideJson } from '../schema/json.js'
import type { Table } from '../schema/table.js'
import type { Columns } from '../schema/types.js'
import { toTxid } from '../schema/values.js'
import type { Command, QuerySpec, SourceCommand } from './protocol.js'
import type { Runtime } from './runtime-client.js'

type Context = SourceContext<Columns, string>

/** One life of an app's own source. It passes the source's calls to the runtime, which judges them. */
export class SourceRun {
  readonly life = new Lifetime()
  readonly #runtime: Runtime
  readonly #table: Table
  readonly #id: string
  #begun = 0
  #ready = false
  #handler: Parameters<Context['onSubset']>[0] | undefined
  readonly #subsets = new Map<number, AbortController>()

  constructor(runtime: Runtime, table: Table, id: string) {
    this.#runtime = runtime
    this.#table = table
    this.#id = id
  }

  async start(source: Source<Columns, string>, cursor: string | undefined): Promise<void> {
    this.life.watch((reason) => {
      for (const controller of this.#subsets.values()) controller.abort(reason)
    })
    try {
      await source({
        cursor: cursor === undefined ? undefined : JSON.parse(cursor),
        signal: this.life.signal,
        baseline: async () => {
          const { rows = [] } = await this.#call((id) => ({ type: 'baseline', id }))
          return rows.map((cells) => this.#table.row(cells))
        },
        onSubset: (handler) => {
          if (this.#ready) throw new TabstepError('source-failed', 'call onSubset() before markReady()')
          this.#handler = handler
          this.#send({ type: 'onSubset' })
        },
        begin: () => this.#begin(),
        markReady: () => {
          this.#ready = true
          this.#send({ type: 'ready' })
        },
      })
      this.#send({ type: 'returned' })
    } catch (thrown) {
      this.#send({ type: 'failed', error: toFault(thrown, `the source of ${this.#table.name}`) })
    }
  }

  async subset(id: number, { where = { op: 'and' }, orderBy = [], limit }: QuerySpec): Promise<void> {
    const controller = new AbortController()
    const begunBefore = this.#begun
    this.#subsets.set(id, controller)
    try {
      const order = orderBy.map(({ column, descending }) => ({ [column]: descending ? 'desc' : 'asc' }))
      const subset = { where: toWhere(this.#table, where), orderBy: order, limit }
      await this.#handler?.(subset as Subset<Columns>, controller.signal)
      this.#runtime.send({ type: 'answer', id })
    } catch (thrown) {
      this.#runtime.send({
        type: 'answer',
        id,
        error: toFault(thrown, `the subset handler of ${this.#table.name}`),
      })
      this.#send({ type: 'threw', tx: begunBefore })
    } finally {
      this.#subsets.delete(id)
    }
  }

  cancel(id: number): void {
    this.#subsets.get(id)?.abort(new TabstepError('aborted', 'no query wants this subset any more'))
  }

  #address(command: SourceCommand): Command {
    return { ...command, collection: this.#table.name, run: this.#id }
  }

  #send(command: SourceCommand): void {
    if (!this.life.reason) this.#runtime.send(this.#address(command))
  }

  async #call(command: (id: number) => SourceCommand) {
    this.life.check()
    return this.#runtime.call((id) => this.#address(command(id)))
  }

  #begin(): Transaction<Columns, string> {
    const table = this.#table
    const tx = ++this.#begun
    let ended: string | undefined
    const check = () => {
      if (ended) throw new TabstepError('aborted', `this transaction was ${ended}; begin another`)
    }
    const send = (command: SourceCommand) => {
      check()
      this.#send(command)
    }
    send({ type: 'begin', tx })
    return {
      reserve: () => {
        this.life.check()
        send({ type: 'reserve', tx })
      },
      replace: () => send({ type: 'replace', tx }),
      upsert: (row) => send({ type: 'upsert', tx, row: table.cells(row, true) }),
      delete: (key) => send({ type: 'delete', tx, row: table.keyCells(key) }),
      update: (key, patch) => send({ type: 'update', tx, row: table.patchCells(key, patch) }),
      confirm: (txid) => send({ type: 'confirm', tx, txid: toTxid(txid) }),
      commit: async (cursor) => {
        check()
        const text = cursor === undefined ? undefined : toSideJson(cursor, 'a cursor')
        ended = 'committed'
        await this.#call((id) => ({ type: 'commit', id, tx, cursor: text }))
      },
      abandon: () => {
        if (!ended) send({ type: 'abandon', tx })
        ended ??= 'abandoned'
      },
    }
  }
}

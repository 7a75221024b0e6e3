import { showValue } from '../../base/errors.js'
import { type Schema, TabstepError } from '../../index.js'
import type { DeclaredCollection } from '../../schema/declaration.js'
import { ownField } from '../../server/json.js'
import type { ServerRows, ServerTransaction, TestOptions, TestServer } from '../types.js'
import { ServerDatabase } from './database.js'
import { Network } from './network.js'
import { rowEditor, rowReader, runWithEditor } from './row-editor.js'
import { ShapeEndpoint, type Visibility } from './shape-endpoint.js'
import { declaredFilter } from './shape-filter.js'
import { type Cells, ServerTable } from './table.js'
import { UploadEndpoint } from './upload-endpoint.js'

/** One test's server, put together from its parts and seeded. */
export class Backend<S extends Schema> {
  readonly network = new Network()
  readonly shapes: ShapeEndpoint
  readonly #uploads: UploadEndpoint<S>
  readonly #database: ServerDatabase

  constructor(declared: readonly DeclaredCollection[], options: TestOptions<S>) {
    const { actions = {}, seed = {}, visible = {}, serverDefaults = {} } = options as TestOptions<Schema>
    const synced = declared.filter(({ source }) => source)
    const tables = synced.map((one) => new ServerTable(one, ownField(serverDefaults, one.table.name)))
    const database = new ServerDatabase(tables)
    this.#database = database
    this.#uploads = new UploadEndpoint(database, this.network, actions as NonNullable<typeof options.actions>)

    const reader: ServerRows<Schema> = rowReader(database)
    const visibility = new Map<string, Visibility>()
    for (const table of tables) {
      const isVisible = ownField(visible, table.table.name)
      if (isVisible) visibility.set(table.table.name, (row) => isVisible(row as never, reader))
      // This throws for a `where` that cannot be read. A partition's is not known until it is asked for.
      else if (!table.declared.spec.partitionBy) declaredFilter(table, {})
    }
    this.shapes = new ShapeEndpoint(database, this.network, visibility)

    database.transact((tx) => {
      const editor = rowEditor<Schema>(tx)
      for (const { table } of tables) {
        for (const row of ownField(seed, table.name) ?? []) editor.insert(table.name, row)
      }
    })
  }

  /** Returns what the test drives the server with. `settled` waits for the tabs. */
  controls(settled: () => Promise<void>): TestServer<S> {
    const transaction = async <T>(edit: (tx: ServerTransaction<S>) => T) => {
      checkType(edit, 'function', 'server.transaction()')
      const result = this.#database.transact((tx) => runWithEditor(tx, edit))
      await settled()
      return result
    }
    return {
      ...rowReader<S>(this.#database),
      insert: (name, row) => transaction((tx) => tx.insert(name, row)),
      update: (name, key, patch) => transaction((tx) => tx.update(name, key, patch)),
      delete: (name, key) => transaction((tx) => tx.delete(name, key)),
      transaction,
      setOffline: async (isOffline = true) => {
        checkType(isOffline, 'boolean', 'server.setOffline()')
        this.network.setOffline(isOffline)
        await settled()
      },
      setForbidden: async (name, isForbidden, partition) => {
        checkType(isForbidden, 'boolean', 'server.setForbidden(), after the collection,')
        const table = this.#database.table(name)
        this.shapes.setForbidden(table, partition ? encodePartition(table, partition) : {}, isForbidden)
        await settled()
      },
      rejectNext: (reason) => this.#uploads.rejectNext(reason),
      uploads: this.#uploads.received,
      receive: (write) => this.#uploads.receive(write),
    }
  }
}

function checkType(value: unknown, type: 'boolean' | 'function', what: string): void {
  if (typeof value !== type)
    throw new TabstepError('invalid-value', `${what} takes a ${type}, not ${showValue(value)}`)
}

function encodePartition({ table, declared }: ServerTable, values: object): Cells {
  const names = declared.spec.partitionBy ?? []
  const cells = table.encodePatch(values)
  const isWhole = Object.keys(values).length === names.length && names.every((name) => cells[name] != null)
  if (isWhole) return cells
  const rule =
    names.length > 0
      ? `a partition of ${table.name} is { ${names.join(', ')} }`
      : `${table.name} has no partitions`
  throw new TabstepError('invalid-value', rule)
}

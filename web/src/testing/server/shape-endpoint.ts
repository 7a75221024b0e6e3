// The stand-in for Electric. The runtime's own client reads it, so modes, partitions and atomic groups work as they do in a browser.

import type { CollectionSpec, HttpRequest, HttpResponse } from '../../bridge/protocol.js'
import type { ServerDatabase } from './database.js'
import { type Network, OFFLINE } from './network.js'
import { compareCells, parseScalarText } from './postgres-values.js'
import { type Message, Shape, toMessage } from './shape.js'
import { declaredFilter, sqlParams } from './shape-filter.js'
import type { Cells, ServerTable } from './table.js'
import { parseOrderBy, parseWhere } from './where.js'

interface Response {
  head: HttpResponse
  body: string
}

/** A subset, as the body of a POST has it. */
interface Subset {
  where: string
  params?: Record<string, string>
  order_by?: string
  limit?: number
}

/** Says whether the user may see a row. It takes the place of the source's `where`. */
export type Visibility = (row: Record<string, unknown>) => boolean

/** Nothing is fetched from it. It only names the server in messages. */
const SHAPE_URL = 'https://test-server.invalid/v1/shape'

/** Gives a collection the test server as its source. It keeps the mode, and whether a refusal evicts rows. */
export function redirectSource(spec: CollectionSpec): void {
  if (spec.local) return
  const { mode = 'eager', evictIfForbidden } = spec.source?.settings ?? {}
  const request = { url: SHAPE_URL, params: { table: spec.name }, repeats: {}, headers: false, sse: false }
  spec.source = { kind: 'electric', settings: { ...request, names: {}, mode, evictIfForbidden } }
}

export class ShapeEndpoint {
  readonly #database: ServerDatabase
  readonly #network: Network
  readonly #visibility: ReadonlyMap<string, Visibility>
  /** By the collection's name and the partition's values. */
  readonly #shapes = new Map<string, Shape>()
  /** Why each shape failed whose filter has thrown. */
  readonly #failures = new Map<Shape, unknown>()
  /** By `shapeName`, the partitions that are refused. A collection's name with no values stands for all of it. */
  readonly #forbidden = new Set<string>()
  /** The long polls that wait for news. Each function answers its poll, if there is any by now. */
  readonly #polls = new Set<() => void>()
  #holdsSeedBack = true

  constructor(database: ServerDatabase, network: Network, visibility: ReadonlyMap<string, Visibility>) {
    this.#database = database
    this.#network = network
    this.#visibility = visibility
    network.onChange(() => this.#answerPolls())
    database.onCommit(() => this.#onCommit())
  }

  /**
   * Until this is called, the shapes that a store loads unasked are empty, so that it can be a template for
   * other tests. Their rows then come as one transaction.
   */
  releaseSeed(): void {
    this.#holdsSeedBack = false
    this.#database.transact(() => {})
  }

  setForbidden(table: ServerTable, partition: Cells, isForbidden: boolean): void {
    const name = shapeName(table, partition)
    if (isForbidden) this.#forbidden.add(name)
    else this.#forbidden.delete(name)
    this.#answerPolls()
  }

  /** Answers a request. If that must wait, it returns a function that withdraws the request. */
  handle(request: HttpRequest, respond: (response: Response) => void): (() => void) | undefined {
    const poll = () => {
      const response = this.#answer(request)
      if (!response) return
      this.#polls.delete(poll)
      respond(response)
    }
    this.#polls.add(poll)
    poll()
    return this.#polls.has(poll) ? () => this.#polls.delete(poll) : undefined
  }

  #onCommit(): void {
    for (const shape of this.#shapes.values()) {
      try {
        shape.recordCommit()
      } catch (error) {
        this.#failures.set(shape, error)
      }
    }
    this.#answerPolls()
  }

  #answerPolls(): void {
    for (const poll of this.#polls) poll()
  }

  /** Returns undefined for a long poll that has no news. */
  #answer({ url, body, live }: HttpRequest): Response | undefined {
    if (this.#network.isOffline) return { head: { failure: OFFLINE }, body: '' }
    const query = new URL(url).searchParams
    const table = this.#database.table(query.get('table') ?? '')
    const partition = partitionOf(table, query)
    const isForbidden = [{}, partition].some((values) => this.#forbidden.has(shapeName(table, values)))
    if (isForbidden) return { head: { status: 403 }, body: 'the test has forbidden it' }
    try {
      const shape = this.#findShape(table, partition)
      const subset = body ? JSON.parse(body) : subsetInUrl(query)
      if (subset) return success(shape, this.#readSubset(shape, subset))
      const messages = this.#readLog(shape, query.get('offset') ?? '-1')
      if (live && messages.length === 0) return undefined
      const upToDate = { control: 'up-to-date', global_last_seen_lsn: `${this.#database.txid}` }
      return success(shape, [...messages, { headers: upToDate }])
    } catch (error) {
      // The status of the collection has only the start of a refusal's text.
      console.error(`tabstep/testing: the server cannot send the rows of ${table.table.name}.`, error)
      return { head: { status: 400 }, body: `${error}` }
    }
  }

  #findShape(table: ServerTable, partition: Cells): Shape {
    const name = shapeName(table, partition)
    const shape = this.#shapes.get(name) ?? new Shape(this.#database, table, this.#filterOf(table, partition))
    this.#shapes.set(name, shape)
    if (this.#failures.has(shape)) throw this.#failures.get(shape)
    return shape
  }

  #filterOf(table: ServerTable, partition: Cells): (row: Cells) => boolean {
    const isVisible = this.#visibility.get(table.table.name)
    const passes = isVisible ? (row: Cells) => isVisible(table.decode(row)) : declaredFilter(table, partition)
    const isInPartition = (row: Cells) =>
      Object.entries(partition).every(
        ([name, value]) => compareCells(table.table.column(name), row[name] ?? null, value) === 0,
      )
    const { partitionBy, source } = table.declared.spec
    const isLoadedUnasked = !partitionBy && source?.settings.mode !== 'on-demand'
    const isHeldBack = () => isLoadedUnasked && this.#holdsSeedBack
    return (row) => !isHeldBack() && isInPartition(row) && passes(row)
  }

  #readLog(shape: Shape, offset: string): Message[] {
    if (offset === 'now') return []
    if (offset !== '-1') return shape.changesAfter(offset)
    const rows = Array.from(shape.rows.values(), (row) => toMessage('insert', row))
    return [...rows, { headers: { control: 'snapshot-end', ...this.#snapshot() } }]
  }

  #readSubset(shape: Shape, { where, params = {}, order_by, limit }: Subset): object {
    const columns = new Map(shape.table.table.columns.map((column) => [column.name, column]))
    const rows = [...shape.rows.values()].filter(parseWhere(where, { columns, params }))
    if (order_by) rows.sort(parseOrderBy(order_by, { columns, params }))
    return { data: rows.slice(0, limit).map((row) => toMessage('insert', row)), metadata: this.#snapshot() }
  }

  /** A snapshot of Postgres's that sees every transaction so far. */
  #snapshot(): object {
    const { txid } = this.#database
    return { xmin: `${txid + 1}`, xmax: `${txid + 1}`, xip_list: [], database_lsn: `${txid}` }
  }
}

function shapeName({ table, declared }: ServerTable, partition: Cells): string {
  const values = declared.spec.partitionBy?.flatMap((name) => partition[name] ?? []) ?? []
  return JSON.stringify([table.name, ...values])
}

/** A redirected source has no parameters of its own, so the runtime numbers the partition's values from `$1`. */
function partitionOf({ table, declared }: ServerTable, query: URLSearchParams): Cells {
  const params = sqlParams(query)
  const names = declared.spec.partitionBy ?? []
  const cells = names.map((name, i) => [name, parseScalarText(table.column(name), params[i + 1] ?? '')])
  return Object.fromEntries(cells)
}

function subsetInUrl(query: URLSearchParams): Subset | undefined {
  const where = query.get('subset__where')
  if (where === null) return undefined
  const params = JSON.parse(query.get('subset__params') ?? '{}')
  const order = query.get('subset__order_by')
  return { where, params, ...(order && { order_by: order, limit: Number(query.get('subset__limit')) }) }
}

function success({ table: { table }, offset }: Shape, body: object): Response {
  const schema = table.columns.map(({ name, scalar, array }) => {
    const keyIndex = table.key.indexOf(name)
    return [name, { type: scalar, dims: array ? 1 : 0, ...(keyIndex >= 0 && { pk_index: keyIndex }) }]
  })
  const header = {
    'electric-handle': 'test',
    'electric-offset': offset,
    'electric-schema': JSON.stringify(Object.fromEntries(schema)),
  }
  return { head: { status: 200, header }, body: JSON.stringify(body) }
}

import { checkOptions, isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { CollectionSpec, ElectricSettings } from '../bridge/protocol.js'
import { checkPartitionColumns, type PartitionValue } from '../schema/partitions.js'
import type { Table } from '../schema/table.js'
import { Opaque } from './opaque.js'
import {
  checkHeadersOption,
  type HeadersOption,
  isEndpoint,
  PLACEHOLDER_BASE,
  readHeaders,
} from './request-options.js'
import { checkServerNames } from './server-names.js'

type Param = string | number | boolean | bigint

const MODES = ['eager', 'on-demand', 'progressive'] as const

/** A shape's definition, as in Electric's own client. Other parameters are passed on as they are. */
export interface ShapeParams {
  table?: string
  where?: string
  /** The values of `$1`, `$2` and so on in `where`. */
  params?: readonly Param[] | Record<string, Param>
  columns?: readonly string[]
  replica?: 'default' | 'full'
  [name: string]: Param | readonly Param[] | Record<string, Param> | undefined
}

const WEEK_MS = 7 * 24 * 3600_000

/** A century. Any longer is for ever. */
const LONGEST_KEEP_MS = 5200 * WEEK_MS

/** `P` names the partition columns. */
export interface ElectricOptions<P extends string = string> {
  /** The shape endpoint: Electric's `/v1/shape`, or a proxy in front of it. */
  url: string | URL
  params?: ShapeParams
  /** A function is asked before each request. */
  headers?: HeadersOption
  /**
   * `eager`, the default, copies the whole shape. `on-demand` fetches only what queries ask for.
   * `progressive` does that until the whole shape has been copied.
   */
  mode?: (typeof MODES)[number]
  /** Asks for server-sent events in place of long polls. */
  liveSse?: boolean
  /** Postgres's names for the declared columns, where they differ: a map, or a function such as `snakeCase`. */
  columnNames?: Record<string, string> | ((column: string) => string)
  /** Each value of these columns is a shape of its own, which is synced while a query or a pin uses it. */
  partitionBy?: readonly P[]
  /** The parameters of one partition's shape, which are laid over `params`. Without it, `where` gains the equalities. */
  partitionParams?(values: Record<P, PartitionValue>): ShapeParams
  /**
   * How many milliseconds unused rows are kept: a week for partitions, and for ever on demand without
   * them. It may be `Infinity`.
   */
  keepFor?: number
  /** Whether the rows stay when the server answers 403, as they do by default. A 401 never evicts them. */
  onForbidden?: 'keep' | 'evict'
}

/** The parameters that say where in a log to read. tabstep sets them itself. */
const RESERVED_PARAMS =
  /^(offset|handle|live|cursor|log|expired_handle|cache-buster|(experimental_)?live_sse|subset__.*)$/

/** What `electric()` returns. */
export class ElectricSource extends Opaque {
  readonly #settings: ElectricOptions
  readonly #url: string
  readonly #params: [string, string][]
  readonly #mode: ElectricSettings['mode']
  readonly #liveSse: boolean
  readonly #columnNames: NonNullable<ElectricOptions['columnNames']>
  readonly #partial: PartialSync
  /** @internal */
  readonly headers: ElectricOptions['headers']

  /** @internal */
  constructor(settings: ElectricOptions) {
    super()
    checkOptions(
      settings,
      [
        'url',
        'params',
        'headers',
        'mode',
        'liveSse',
        'columnNames',
        'partitionBy',
        'partitionParams',
        'keepFor',
        'onForbidden',
      ],
      'invalid-declaration',
      'electric()',
    )
    const { url, params = {}, headers, mode = 'eager', liveSse = false, columnNames = {} } = settings
    if (!MODES.includes(mode))
      throw invalidOption(`has no mode ${showValue(mode)}${suggestName(`${mode}`, MODES)}`)
    if (typeof liveSse !== 'boolean')
      throw invalidOption(`takes liveSse as true or false, not ${showValue(liveSse)}`)
    if (!isPlainObject(columnNames) && typeof columnNames !== 'function') {
      throw invalidOption(`takes columnNames as an object or a function, not ${showValue(columnNames)}`)
    }
    if (!isEndpoint(url)) {
      throw invalidOption(`needs a url, such as "/v1/shape", not ${showValue(url)}`)
    }
    if (!isPlainObject(params)) throw invalidOption(`takes params as an object, not ${showValue(params)}`)
    checkHeadersOption(headers, 'electric()')
    this.#settings = { ...settings }
    this.#url = `${url}`
    this.#params = toAllQueryParams(params)
    this.#partial = checkPartialSync(settings, mode)
    this.#mode = mode
    this.#liveSse = liveSse
    this.#columnNames = columnNames
    this.headers = headers
    const { searchParams } = new URL(url, PLACEHOLDER_BASE)
    checkNotReserved([...searchParams, ...this.#params])
  }

  /** @internal Returns a source that has these options in the place of its own. It keeps the `params` that they do not name. */
  withOptions(options: Partial<ElectricOptions>): ElectricSource {
    const { params = {} } = options
    // The constructor explains what is wrong with anything else.
    const allParams = isPlainObject(params) ? { ...this.#settings.params, ...params } : params
    return new ElectricSource({ ...this.#settings, ...options, params: allParams as ShapeParams })
  }

  /** @internal What the store is told of partitions and eviction. It throws if the partition columns are wrong. */
  partialSpec(table: Table): Pick<CollectionSpec, 'partitionBy' | 'keepFor'> {
    const { partitionBy, keepFor } = this.#partial
    checkPartitionColumns(table, partitionBy ?? [])
    const isForEver = keepFor > LONGEST_KEEP_MS
    return { ...(partitionBy && { partitionBy }), ...(!isForEver && { keepFor: Math.ceil(keepFor) }) }
  }

  /** @internal */
  get partitionParams(): unknown {
    return this.#partial.partitionParams
  }

  /** @internal Asks the app for a partition's parameters, and returns them as those of a query string. */
  paramsOfPartition(values: Record<string, PartitionValue>): Record<string, string> {
    const given: unknown = this.#partial.partitionParams?.(values)
    if (!isPlainObject(given)) {
      throw invalidOption(`needs partitionParams to return an object of parameters, not ${showValue(given)}`)
    }
    const params = toAllQueryParams(given)
    checkNotReserved(params)
    return Object.fromEntries(params)
  }

  /** @internal Describes the source for the runtime. The URL is made absolute here, since a worker does not know the page's. */
  resolve(table: Table): ElectricSettings {
    // On a server, createDatabase checks the declaration and requests nothing, so any base will do.
    const url = new URL(this.#url, globalThis.document?.baseURI ?? 'https://server.invalid')
    // A parameter in `params` takes the place of one of the same name in the URL.
    const overridden = new Set(this.#params.map(([name]) => name))
    const inUrl = [...url.searchParams].filter(([name]) => !overridden.has(name))
    const params = [...inUrl, ...this.#params].sort(byName)
    // `params` keeps only the last value of a name that the URL repeats, so the earlier ones go here.
    const repeats = [...new Set(inUrl.map(([name]) => name))]
      .sort()
      .map((name) => [name, url.searchParams.getAll(name).slice(0, -1)] as const)
      .filter(([, earlier]) => earlier.length > 0)
    return {
      url: url.origin + url.pathname,
      params: Object.fromEntries(params),
      repeats: Object.fromEntries(repeats),
      headers: !!this.headers,
      names: this.serverNames(table),
      mode: this.#mode,
      sse: this.#liveSse,
      ...(this.#partial.partitionParams && { partitionParams: true }),
      ...(this.#partial.onForbidden === 'evict' && { evictIfForbidden: true }),
    }
  }

  /**
   * @internal Maps the app's column names to the server's, where they differ, sorted by the app's. It throws
   * if any is wrong.
   */
  serverNames(table: Table): Record<string, string> {
    const given = this.#columnNames
    const pairs =
      typeof given === 'function'
        ? table.columns.map(({ name }) => [name, given(name)] as const)
        : Object.entries(given)
    const names = new Map(table.columns.map(({ name }) => [name, name]))
    for (const [column, name] of pairs) names.set(table.column(column).name, name)
    checkServerNames(table.name, names, invalidOption)
    const renamed = [...names].filter(([column, name]) => column !== name)
    return Object.fromEntries(renamed.sort())
  }

  /** @internal */
  requestHeaders(): Promise<Record<string, string>> {
    return readHeaders(this.headers, 'electric()')
  }
}

/** The URL that a preview of a shape begins with. It foretells electric/call.go, and a wrong guess only wastes a request. */
export function firstPreviewUrl({ url, params, repeats, mode }: ElectricSettings): string {
  const query = new URLSearchParams()
  for (const [name, last] of Object.entries(params)) {
    const earlier = Object.hasOwn(repeats, name) ? (repeats[name] as string[]) : []
    for (const value of [...earlier, last]) query.append(name, value)
  }
  const start =
    mode === 'eager'
      ? { offset: '-1' }
      : { offset: 'now', log: 'changes_only', replica: 'full', 'cache-buster': crypto.randomUUID() }
  for (const [name, value] of Object.entries(start)) query.set(name, value)
  // A CDN should see one address from all clients.
  query.sort()
  return `${url}?${query}`
}

/** A source that follows an Electric shape. */
export function electric<P extends string = string>(settings: ElectricOptions<P>): ElectricSource {
  return new ElectricSource(settings)
}

/** For `columnNames`: `updatedAt` in the app is `updated_at` in Postgres, and `userID` is `user_id`. */
export function snakeCase(column: string): string {
  return column.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '_').toLowerCase()
}

function invalidOption(message: string): TabstepError {
  return new TabstepError('invalid-declaration', `electric() ${message}`)
}

/** The options that say which rows are synced and kept, checked. */
interface PartialSync extends Required<Pick<ElectricOptions, 'keepFor' | 'onForbidden'>> {
  partitionBy: string[] | undefined
  partitionParams: ElectricOptions['partitionParams'] | undefined
}

function checkPartialSync(settings: ElectricOptions, mode: ElectricSettings['mode']): PartialSync {
  const { partitionBy, partitionParams, onForbidden = 'keep' } = settings
  const { keepFor = partitionBy ? WEEK_MS : Number.POSITIVE_INFINITY } = settings
  const isColumnList =
    Array.isArray(partitionBy) &&
    partitionBy.length > 0 &&
    partitionBy.every((name) => typeof name === 'string')
  if (partitionBy !== undefined && (!isColumnList || new Set(partitionBy).size < partitionBy.length)) {
    throw invalidOption(
      `takes partitionBy as a list of one or more different columns, such as ['channel_id'], not ${showValue(partitionBy)}`,
    )
  }
  if (partitionParams !== undefined && (typeof partitionParams !== 'function' || !partitionBy)) {
    throw invalidOption('takes partitionParams as a function, and only together with partitionBy')
  }
  if (typeof keepFor !== 'number' || !(keepFor >= 0)) {
    throw invalidOption(`takes keepFor as a number of milliseconds, not ${showValue(keepFor)}`)
  }
  if (onForbidden !== 'keep' && onForbidden !== 'evict') {
    throw invalidOption(`takes onForbidden as 'keep' or 'evict', not ${showValue(onForbidden)}`)
  }
  const evicts = Number.isFinite(keepFor) || onForbidden === 'evict'
  if (evicts && !partitionBy && mode !== 'on-demand') {
    throw invalidOption(
      `keeps all rows of a whole shape, so keepFor and onForbidden need partitionBy, or the mode 'on-demand'`,
    )
  }
  return { partitionBy: partitionBy && [...partitionBy], partitionParams, keepFor, onForbidden }
}

function checkNotReserved(params: [string, string][]): void {
  for (const [name] of params) {
    if (RESERVED_PARAMS.test(name)) throw invalidOption(`sets the parameter "${name}" itself; leave it out`)
  }
}

function toAllQueryParams(params: object): [string, string][] {
  return Object.entries(params).flatMap(([name, value]) => toQueryParams(name, value))
}

function byName([a]: [string, string], [b]: [string, string]): number {
  if (a === b) return 0
  return a < b ? -1 : 1
}

/** Writes one entry of `params` as the name and value pairs of a query string, as Electric's own client does. */
function toQueryParams(name: string, value: unknown): [string, string][] {
  const text = (v: unknown) => {
    if (['string', 'number', 'boolean', 'bigint'].includes(typeof v)) return `${v}`
    throw invalidOption(`cannot send ${showValue(v)} in the parameter "${name}"`)
  }
  if (value === undefined) return []
  if (isPlainObject(value)) return Object.entries(value).map(([key, v]) => [`${name}[${key}]`, text(v)])
  if (!Array.isArray(value)) return [[name, text(value)]]
  if (name === 'params') return value.map((v, i) => [`params[${i + 1}]`, text(v)])
  const quoted = (column: unknown) => `"${text(column).replaceAll('"', '""')}"`
  const items = name === 'columns' ? value.map(quoted) : value.map(text)
  return [[name, items.join(',')]]
}

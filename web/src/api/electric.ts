import type { CollectionSpec } from '../bridge/protocol.js'
import type { Table } from '../schema/table.js'
import { hint, isPlain, isUrl, options } from './check.js'
import { show, TabstepError } from './errors.js'
import { Opaque } from './opaque.js'

type Param = string | number | boolean | bigint
type RequestHeaders = Record<string, string>

const MODES = ['eager', 'on-demand', 'progressive'] as const

export interface ElectricOptions {
  /** The shape endpoint: Electric's `/v1/shape`, or a proxy in front of it. */
  url: string | URL
  /** The shape's definition, as in Electric's own client. Others are passed on as they are. */
  params?: {
    table?: string
    where?: string
    /** The values of `$1`, `$2` and so on in `where`. */
    params?: readonly Param[] | Record<string, Param>
    columns?: readonly string[]
    replica?: 'default' | 'full'
    [name: string]: Param | readonly Param[] | Record<string, Param> | undefined
  }
  /** A function is asked before each request. */
  headers?: RequestHeaders | (() => RequestHeaders | Promise<RequestHeaders>)
  /**
   * `eager`, the default, copies the whole shape. `on-demand` fetches only what queries ask for.
   * `progressive` does that until the whole shape has been copied.
   */
  mode?: (typeof MODES)[number]
  /** Asks for server-sent events in place of long polls. */
  liveSse?: boolean
  /** Postgres's names for the declared columns, where they differ: a map, or a function such as `snakeCase`. */
  columnNames?: Record<string, string> | ((column: string) => string)
}

/** The parameters that say where in a log to read, which are the source's own business. */
const RESERVED =
  /^(offset|handle|live|cursor|log|expired_handle|cache-buster|(experimental_)?live_sse|subset__.*)$/

/** What `electric()` returns. */
export class ElectricSource extends Opaque {
  readonly #url: string
  readonly #params: [string, string][]
  readonly #live: { mode: string; sse: boolean }
  readonly #columnNames: NonNullable<ElectricOptions['columnNames']>
  readonly headers: ElectricOptions['headers']

  constructor(settings: ElectricOptions) {
    super()
    options(
      settings,
      ['url', 'params', 'headers', 'mode', 'liveSse', 'columnNames'],
      'invalid-declaration',
      'electric()',
    )
    const { url, params = {}, headers, mode = 'eager', liveSse = false, columnNames = {} } = settings
    if (!MODES.includes(mode)) throw wrong(`has no mode ${show(mode)}${hint(`${mode}`, MODES)}`)
    if (typeof liveSse !== 'boolean') throw wrong(`takes liveSse as true or false, not ${show(liveSse)}`)
    if (!isPlain(columnNames) && typeof columnNames !== 'function') {
      throw wrong(`takes columnNames as an object or a function, not ${show(columnNames)}`)
    }
    if (!url || (typeof url !== 'string' && !(url instanceof URL)) || !isUrl(url, 'http://localhost')) {
      throw wrong(`needs a url, such as "/v1/shape", not ${show(url)}`)
    }
    if (!isPlain(params)) throw wrong(`takes params as an object, not ${show(params)}`)
    if (headers !== undefined && typeof headers !== 'function') toHeaders(headers)
    this.#url = `${url}`
    this.#params = Object.entries(params).flatMap(([name, value]) => flatten(name, value))
    this.#live = { mode, sse: liveSse }
    this.#columnNames = columnNames
    this.headers = headers
    for (const [name] of [...new URL(url, 'http://localhost').searchParams, ...this.#params]) {
      if (RESERVED.test(name)) throw wrong(`sets the parameter "${name}" itself; leave it out`)
    }
  }

  /** Resolves the URL against the page's, which a worker could not. */
  resolve(table: Table): NonNullable<CollectionSpec['electric']> {
    const url = new URL(this.#url, globalThis.document?.baseURI ?? location.href)
    // Those in `params` take the place of the URL's.
    const overridden = new Set(this.#params.map(([name]) => name))
    const inUrl = [...url.searchParams].filter(([name]) => !overridden.has(name))
    const params = [...inUrl, ...this.#params].sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0))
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
      ...this.#live,
    }
  }

  /** Returns the names that differ on the server, in the order of the app's. It throws if any is wrong. */
  serverNames(table: Table): Record<string, string> {
    const given = this.#columnNames
    const pairs =
      typeof given === 'function'
        ? table.columns.map(({ name }) => [name, given(name)] as const)
        : Object.entries(given)
    const names = new Map(table.columns.map(({ name }) => [name, name]))
    for (const [column, name] of pairs) {
      if (typeof name !== 'string' || !name)
        throw wrong(`needs a name for the column "${column}", not ${show(name)}`)
      names.set(table.column(column).name, name)
    }
    if (new Set(names.values()).size < names.size)
      throw wrong(`maps two columns of ${table.name} to one name`)
    return Object.fromEntries([...names].filter(([column, name]) => column !== name).sort())
  }

  async requestHeaders(): Promise<RequestHeaders> {
    return toHeaders(typeof this.headers === 'function' ? await this.headers() : this.headers)
  }
}

/** A source that follows an Electric shape. */
export function electric(settings: ElectricOptions): ElectricSource {
  return new ElectricSource(settings)
}

/** For `columnNames`: `updatedAt` in the app is `updated_at` in Postgres, and `userID` is `user_id`. */
export function snakeCase(column: string): string {
  return column.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '_').toLowerCase()
}

function wrong(message: string): TabstepError {
  return new TabstepError('invalid-declaration', `electric() ${message}`)
}

function toHeaders(headers: unknown): RequestHeaders {
  try {
    if (isPlain(headers) && Object.values(headers).some((value) => typeof value !== 'string'))
      throw new TypeError()
    return Object.fromEntries(new Headers(headers as HeadersInit))
  } catch {
    // The browser's own message would quote the value, which may be a secret.
    throw wrong('takes headers as an object of strings, with no line breaks or characters beyond Latin-1')
  }
}

function flatten(name: string, value: unknown): [string, string][] {
  const text = (v: unknown) => {
    if (['string', 'number', 'boolean', 'bigint'].includes(typeof v)) return `${v}`
    throw wrong(`cannot send ${show(v)} in the parameter "${name}"`)
  }
  if (value === undefined) return []
  if (isPlain(value)) return Object.entries(value).map(([key, v]) => [`${name}[${key}]`, text(v)])
  if (!Array.isArray(value)) return [[name, text(value)]]
  if (name === 'params') return value.map((v, i) => [`params[${i + 1}]`, text(v)])
  const item = name === 'columns' ? (v: unknown) => `"${text(v).replaceAll('"', '""')}"` : text
  return [[name, value.map(item).join(',')]]
}

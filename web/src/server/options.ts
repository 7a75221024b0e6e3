// The options of createUploadHandler, and their checks.

import { isObject } from './json.js'
import type { Op } from './op.js'
import type { Client, Pool } from './postgres.js'
import type { AssignedKey } from './temporary-keys.js'

/** What a collection may write to. */
export interface Table {
  /** The table's name as SQL, such as `public.todos`. */
  name: string
  /** The columns of the primary key. */
  key: readonly string[]
  /** The other columns that a client may set, change or expect. */
  columns: readonly string[]
  /**
   * The key columns that the server sets. Only these may hold a temporary key, and an insert must leave them
   * out of its values. An upsert can then change a row, but not add one.
   */
  serverSetKey?: readonly string[] | undefined
  /** Lets an insert bring its own value for those all the same, as older builds of an app do. */
  allowClientKey?: boolean | undefined
  /** Further columns that a client may expect, but not write. */
  readOnly?: readonly string[] | undefined
  /** Rejects an update of a row that is gone. By default such an update is passed over. */
  rejectMissing?: boolean | undefined
}

/** What an action is given. All but `user` comes from the client, and is not checked against `tables`. */
export interface ActionCall {
  user: string
  args: unknown
  meta: unknown
  /** What the browser predicts. The handler does not apply these. */
  ops: Op[]
}

type Awaitable<Value> = Value | Promise<Value>

/**
 * Does a named write's work, in that write's transaction. It must authorise the user itself, and throws a
 * `Refusal` to reject the write. If the ops insert temporary keys, it returns the real ones.
 */
export type Action<Tx extends Client = Client> = (
  tx: Tx,
  call: ActionCall,
) => Awaitable<void> | Awaitable<{ keys: AssignedKey[] } | undefined>

export interface UploadOptions<Tx extends Client = Client, Context extends unknown[] = []> {
  pool: Pool<Tx>
  /** The table of each collection that clients may write to. */
  tables: Readonly<Record<string, Table>>
  /**
   * Returns the user's id, or nothing if nobody is signed in. If it reads a cookie, it must also turn away
   * cross-site requests. `context` is whatever the handler was called with after the request.
   */
  authenticate(request: Request, ...context: Context): Awaitable<string | null | undefined>
  /**
   * Runs before each op of a write that has no action, in the write's transaction, and throws a `Refusal` to
   * reject the whole write. The op's columns are listed ones, but the types of its values are not checked yet.
   */
  authorize(tx: Tx, user: string, op: Op): Awaitable<void>
  actions?: Readonly<Record<string, Action<Tx>>> | undefined
  /** By a constraint's name, the reason to give for a write that breaks it, in the place of Postgres's message. */
  constraintMessages?: Readonly<Record<string, string>> | undefined
  /** Is told of each failure that may pass, of which the client learns nothing. The default logs it. */
  onError?: ((error: unknown) => void) | undefined
}

const OPTIONS = ['pool', 'tables', 'authenticate', 'authorize', 'actions', 'constraintMessages', 'onError']
const TABLE_OPTIONS = [
  'name',
  'key',
  'columns',
  'serverSetKey',
  'allowClientKey',
  'readOnly',
  'rejectMissing',
]

/** Throws a TypeError that names the first wrong option. */
export function checkOptions(options: unknown): void {
  check(isObject(options), 'the options must be an object')
  checkNames(options, OPTIONS, '')
  const { pool, tables, authenticate, authorize, actions = {}, constraintMessages = {}, onError } = options
  check(isObject(pool) && typeof pool.connect === 'function', 'pool must be a pool, such as a pg.Pool')
  check(typeof authenticate === 'function', 'authenticate must be a function')
  check(typeof authorize === 'function', 'authorize must be a function')
  check(onError === undefined || typeof onError === 'function', 'onError must be a function')
  check(isObject(tables), 'tables must be an object, with a table for each collection')
  for (const [collection, table] of Object.entries(tables)) checkTable(table, `tables.${collection}`)
  check(isObject(actions), 'actions must be an object of functions')
  for (const [name, action] of Object.entries(actions)) {
    check(typeof action === 'function', `actions.${name} must be a function`)
  }
  check(isObject(constraintMessages), 'constraintMessages must be an object of strings')
  for (const [name, message] of Object.entries(constraintMessages)) {
    check(typeof message === 'string', `constraintMessages.${name} must be a string`)
  }
}

function checkTable(table: unknown, path: string): void {
  check(isObject(table), `${path} must be an object`)
  checkNames(table, TABLE_OPTIONS, `${path}.`)
  const {
    name,
    key,
    columns,
    serverSetKey = [],
    allowClientKey = false,
    readOnly = [],
    rejectMissing = false,
  } = table
  check(typeof name === 'string' && name !== '', `${path}.name must be the table's name as SQL`)
  check(isColumnList(key) && key.length > 0, `${path}.key must list one or more columns, each once`)
  check(isColumnList(columns), `${path}.columns must list columns, each once`)
  check(isColumnList(serverSetKey), `${path}.serverSetKey must list columns, each once`)
  check(typeof allowClientKey === 'boolean', `${path}.allowClientKey must be true or false`)
  check(isColumnList(readOnly), `${path}.readOnly must list columns, each once`)
  check(typeof rejectMissing === 'boolean', `${path}.rejectMissing must be true or false`)
  for (const column of serverSetKey) {
    check(key.includes(column), `${path}.serverSetKey has "${column}", which is not in the key`)
  }
}

function checkNames(options: object, known: string[], prefix: string): void {
  for (const name of Object.keys(options)) {
    check(known.includes(name), `there is no option ${prefix}${name}; the options are ${known.join(', ')}`)
  }
}

function isColumnList(value: unknown): value is string[] {
  if (!Array.isArray(value)) return false
  const areNames = value.every((name) => typeof name === 'string' && name !== '')
  return areNames && new Set(value).size === value.length
}

function check(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new TypeError(`createUploadHandler: ${problem}`)
}

// The messages between the page and its workers. internal/wire/page.go is their other side.

import type { ErrorCode } from '../api/errors.js'
import type { UploadBody } from '../api/upload-body.js'

export const VERSION = 2

export interface Fault {
  code: ErrorCode
  message: string
}

/** A value as JSON. What JSON would round or cannot say is a string. */
export type Cell = string | number | boolean | null | Cell[]

export interface FilterSpec {
  op: string
  args?: FilterSpec[]
  column?: string
  values?: Cell[]
}

export interface QuerySpec {
  where?: FilterSpec
  orderBy?: { column: string; descending?: boolean }[]
  limit?: number | undefined
}

export interface CollectionSpec {
  name: string
  columns: { name: string; type: string; collation?: 'C' }[]
  key: string[]
  indexes: string[][]
  search: string[]
  local: boolean
  shape: string
  electric?: {
    url: string
    params: Record<string, string>
    /** The values before the last, of each parameter that the URL repeats. */
    repeats: Record<string, string[]>
    headers: boolean
    mode: string
    sse: boolean
    names: Record<string, string>
  }
}

export interface StatusSpec {
  state: 'loading' | 'ready' | 'error'
  connection: 'connecting' | 'syncing' | 'live' | 'offline' | 'stopped' | 'local'
  error?: Fault
  lastSyncedAt?: number
  received: number
  replacing: boolean
  position?: string
}

/** A value for SQL, or one from it that JSON cannot say. */
export interface Argument {
  type: string
  cell: Cell
}

export interface Edit {
  collection: string
  op: 'insert' | 'update' | 'delete'
  row: Record<string, Cell>
}

export type SourceCommand =
  | { type: 'begin' | 'reserve' | 'replace' | 'abandon' | 'threw'; tx: number }
  | { type: 'upsert' | 'update' | 'delete'; tx: number; row: Record<string, Cell> }
  | { type: 'commit'; id: number; tx: number; cursor: string | undefined }
  | { type: 'confirm'; tx: number; txid: number }
  | { type: 'baseline'; id: number }
  | { type: 'onSubset' | 'ready' | 'returned' }
  | { type: 'failed'; error: Fault }

/** The last commit that a runtime had heard of. The page keeps it for the next runtime. */
export interface Mark {
  seq: number
  term: string
}

export interface Opening {
  version: number
  appVersion: number
  collections: CollectionSpec[]
  drop: string[]
  memory: boolean
  store: string | undefined
  mark: Mark | undefined
  /** Whether the loss of an earlier store is still being reported. */
  lost: boolean
  unsent: number
}

export type Command =
  | (Opening & { type: 'open'; id: number; again?: boolean; firstId?: number; former?: string[] })
  | { type: 'visible' | 'uploader'; on: boolean }
  | { type: 'retry' | 'online' | 'ping' }
  | {
      type: 'answer'
      id: number
      headers?: Record<string, string>
      echo?: string
      edits?: Edit[]
      error?: Fault
    }
  | { type: 'cancel' | 'seal' | 'follow' | 'survey'; id: number }
  | { type: 'awaitTxId'; collection: string; id: number; txid: number }
  | { type: 'role'; collection: string; on: boolean }
  | { type: 'subscribe' | 'limit'; collection: string; id: number; query: QuerySpec }
  | { type: 'select'; collection: string; id: number; query: QuerySpec; search: string; count?: boolean }
  | { type: 'explain'; collection: string; id: number; query: QuerySpec; search?: string; count?: boolean }
  | { type: 'sql'; id: number; sql: string; args: Argument[] }
  | { type: 'write'; id: number; write: string; meta: string; edits: Edit[]; again?: boolean }
  | { type: 'accepted' | 'confirmed'; id: number; write: string; store: string | undefined }
  | { type: 'dismiss' | 'discard'; id: number; write: string }
  | { type: 'unsubscribe' | 'resync'; collection: string; id: number }
  | (SourceCommand & { collection: string; run: string })

/** A stretch of the last result's rows that this one keeps. */
export interface Kept {
  from: number
  count: number
}

export interface ResultEvent {
  type: 'result'
  id: number
  rows?: (Cell[] | Kept)[]
  complete?: boolean
  hasMore?: boolean
  columns?: { name: string; type: string }[]
  partial?: boolean
  store?: string
  error?: Fault
  /** Why the result is not complete yet, while its source keeps trying. */
  retried?: Fault
}

/** Asks for the new rows of a local collection, given those that are stored. */
export interface MigrateEvent {
  type: 'migrate'
  id: number
  collection: string
  columns: CollectionSpec['columns']
  key: string[]
  rows: Cell[][]
  appVersion?: number
}

export type Event =
  | ResultEvent
  | MigrateEvent
  /** The next rows of a large result, whose own event has the last. */
  | { type: 'rows'; id: number; rows: (Cell[] | Kept)[] }
  | { type: 'pong' }
  | { type: 'done'; id: number; rows?: Cell[][]; store?: string; error?: Fault }
  | { type: 'upload'; id: number; body: UploadBody }
  | { type: 'unsent'; unsent?: number }
  | { type: 'failing'; failing?: { id: string; attempts: number; error: Fault } }
  | { type: 'mark'; mark?: Mark }
  | { type: 'needsStore'; on?: boolean }
  | { type: 'status'; collection: string; status: StatusSpec }
  | { type: 'store'; store?: string; memory?: boolean; error?: Fault }
  | { type: 'closed'; error: Fault }
  | { type: 'headers'; collection: string; id: number }
  | { type: 'start'; collection: string; run: string; cursor?: string }
  | { type: 'stop'; collection: string; run: string; error: Fault }
  | { type: 'subset'; collection: string; run: string; id: number; query: QuerySpec }
  | { type: 'cancel'; id: number }

/** The first message to either worker, and to a store's worker the first of each later term. */
export interface Start {
  wasm: string
  /** Names the database's channels, locks and directory. */
  scope: string
  /** The tab's id for the runtime, and the term for the store. */
  id: string
  /** Whether the store may do without OPFS. */
  memory?: boolean
  /** Whether the store's page gives up the file whenever it is hidden. */
  rests?: boolean
  /** Where a runtime asks for its connections. */
  slots?: MessagePort
}

/** Ends a store's term. After `rest` its worker stays for another, if it can. */
export type Stop = 'close' | 'rest'

export interface SlotRequest {
  origin: string
  live: boolean
}

/** Without a request, it gives the slot of that id back. */
export interface SlotMessage {
  id: number
  request?: SlotRequest
}

export interface SlotAnswer {
  id: number
  granted: boolean
}

/**
 * A worker's last message. After `crashed` another may fare better; after `refused` none would.
 * After `rested` a store's worker has no file, and waits for its next term.
 */
export interface Exit {
  how: 'refused' | 'crashed' | 'closed' | 'rested'
  error?: Fault
}

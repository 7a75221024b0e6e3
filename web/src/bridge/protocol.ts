// Generated from internal/page by "make generate". Do not edit.

/** A value as JSON. What JSON would round or cannot say is a string. */
export type Cell = string | number | boolean | null | Cell[]

export const VERSION = 4
export const ANY_VERSION = -1
export const MAX_FILTER_CONDITIONS = 1000
export const MAX_FILTER_VALUES = 10000
export const MAX_FILTER_DEPTH = 32
export const MAX_NESTED_LEVELS = 64
export const MAX_WRITE_OPS = 10000
export const MAX_PREVIEW_BYTES = 2097152
export const MAX_JSON_DEPTH = 1000
export const MAX_ARRAY_DIMENSIONS = 6

export const OUTBOX = 'tabstep_writes'
export const OUTBOX_COLUMNS = [
  'accepted',
  'attempts',
  'created',
  'error',
  'id',
  'meta',
  'n',
  'ops',
  'state',
  'txid',
] as const

export const KEYS = 'tabstep_keys'
export const KEYS_COLUMNS = [
  'collection',
  'column',
  'outcome',
  'state',
  'temporary',
  'write',
] as const

/** OpenCommand is the first command. It is answered once the store has the collections. */
export interface OpenCommand {
  type: 'open'
  id: number
  /** Version is that of the messages, and AppVersion the app's own. */
  version: number
  appVersion: number
  collections: CollectionSpec[]
  /** Drop names collections to remove from the file. */
  drop: string[]
  /** Memory is true if the app takes a store that is not on disk. */
  memory: boolean
  /** The rest is for a runtime that replaces one that crashed. Repeated is true if that one had opened. */
  repeated?: boolean | undefined
  /** CrashedRuntimes has the ids of the runtimes before this one. */
  crashedRuntimes?: string[] | undefined
  /** FirstID is past the ids of their questions. */
  firstId?: number | undefined
  /** Store is the last that the page was told of. */
  store?: string | undefined
  /** LastCommit is the last of that store which the page was told of. */
  lastCommit?: CommitID | undefined
  /** Unsent counts the writes that were pending in it. */
  unsent?: number | undefined
  /** Lost is true if the loss of an earlier store is still being reported. */
  lost?: boolean | undefined
}

/** CloseCommand fails all that waits with an error. A real page ends its worker instead. */
export interface CloseCommand {
  type: 'close'
  error: Fault
}

/** SetVisibleCommand says whether anyone can see the tab. */
export interface SetVisibleCommand {
  type: 'visible'
  on: boolean
}

/** OnlineCommand says that the network is back. */
export interface OnlineCommand {
  type: 'online'
}

/** RetryCommand has every tab try again whatever has failed. */
export interface RetryCommand {
  type: 'retry'
}

/** PingCommand asks for a Pong. */
export interface PingCommand {
  type: 'ping'
}

/** SealCommand readies the store to be wiped. */
export interface SealCommand {
  type: 'seal'
  id: number
}

/** AnswerCommand answers an event that is a question, by that event's id. */
export interface AnswerCommand {
  type: 'answer'
  id: number
  /** Error is what the app's code threw. */
  error?: Fault | undefined
  /** Headers answers AskHeaders. */
  headers?: Record<string, string> | undefined
  /** Params answers AskPartitionParams. */
  params?: Record<string, string> | undefined
  /** Outcomes answers Upload, for all of its writes or for the first few. */
  outcomes?: UploadOutcome[] | undefined
  /** Edits answers Migrate with the new rows. */
  edits?: Edit[] | undefined
}

/** CancelCommand ends an AwaitTxid or a FollowTimeline. */
export interface CancelCommand {
  type: 'cancel'
  id: number
}

/** SetOwnerRoleCommand says whether this tab is to run a collection's source. */
export interface SetOwnerRoleCommand {
  type: 'role'
  collection: string
  on: boolean
}

/** SetUploaderRoleCommand says whether this tab is to upload the outbox. */
export interface SetUploaderRoleCommand {
  type: 'uploader'
  on: boolean
  /** InBatches is true if the app takes several writes at once. */
  inBatches?: boolean | undefined
}

/** ResyncCommand has a collection loaded again. */
export interface ResyncCommand {
  type: 'resync'
  id: number
  collection: string
}

/** AwaitTxidCommand is answered once this tab's queries show a transaction of the server. */
export interface AwaitTxidCommand {
  type: 'awaitTxId'
  id: number
  collection: string
  txid: number
}

/** SyncCommand keeps a partition synced until it is unsubscribed. Each Result has only the partition's status. */
export interface SyncCommand {
  type: 'sync'
  id: number
  collection: string
  values: Record<string, Cell>
}

/** EvictCommand takes the server's rows that match a filter out of the store. It is answered once this tab's queries show that. */
export interface EvictCommand {
  type: 'evict'
  id: number
  collection: string
  query: QuerySpec
}

/** SubscribeCommand opens a live query that a window keeps current. */
export interface SubscribeCommand {
  type: 'subscribe'
  id: number
  collection: string
  query: QuerySpec
}

/** SelectCommand opens a live search or count. */
export interface SelectCommand {
  type: 'select'
  id: number
  collection: string
  query: QuerySpec
  search?: string | undefined
  count?: boolean | undefined
}

/** SQLCommand opens a live statement. */
export interface SQLCommand {
  type: 'sql'
  id: number
  sql: string
  args: Argument[]
}

/** NestCommand opens a live query that includes related rows, or that filters by them. */
export interface NestCommand {
  type: 'nest'
  id: number
  collection: string
  query: QuerySpec
  /** Count asks for the number of rows in their place. */
  count?: boolean | undefined
  /** Search is for the top level alone. */
  search?: string | undefined
  /** Join pairs the columns of the level above, or of Through, with this one's. */
  join?: ColumnPair[] | undefined
  /** Through is a junction between the level above and this one. */
  through?: NestedSpec | undefined
  /** Tests has the related rows that the filter's "some" conditions look for. */
  tests?: NestedSpec[] | undefined
  include?: NestedSpec[] | undefined
}

/** SetLimitCommand changes how many rows a subscription shows. Its query has only the limit. */
export interface SetLimitCommand {
  type: 'limit'
  id: number
  query: QuerySpec
}

/** UnsubscribeCommand ends a subscription. */
export interface UnsubscribeCommand {
  type: 'unsubscribe'
  id: number
}

/** WriteCommand applies the app's edits, all or none. It is answered once this tab's queries show them. */
export interface WriteCommand {
  type: 'write'
  id: number
  /** Write is the write's own id. */
  write: string
  /** Meta is JSON. */
  meta: string
  edits: Edit[]
  /** Action names the server's function that the edits only predict. Args is JSON. */
  action?: string | undefined
  args?: string | undefined
  /** Coalesce lets a lone update join the outbox's last write. */
  coalesce?: boolean | undefined
  /** Repeated is true if a runtime that has crashed may have made the write already. */
  repeated?: boolean | undefined
}

/** AwaitAcceptedCommand is answered once the server has accepted a write, or never will. */
export interface AwaitAcceptedCommand {
  type: 'accepted'
  id: number
  write: string
  /** Store is the one that had the write, if that is known. */
  store?: string | undefined
}

/** AwaitConfirmedCommand is answered once a write is confirmed, or never will be. */
export interface AwaitConfirmedCommand {
  type: 'confirmed'
  id: number
  write: string
  /** Store is the one that had the write, if that is known. */
  store?: string | undefined
}

/** DismissCommand takes a rejected write off the list. */
export interface DismissCommand {
  type: 'dismiss'
  id: number
  write: string
}

/** DiscardCommand gives a write up. */
export interface DiscardCommand {
  type: 'discard'
  id: number
  write: string
}

/** FollowTimelineCommand has each entry of the inspector's timeline sent as a Result. */
export interface FollowTimelineCommand {
  type: 'follow'
  id: number
}

/** SurveyCommand asks what each subscription shows, for the inspector. */
export interface SurveyCommand {
  type: 'survey'
  id: number
}

/** ExplainCommand asks for SQLite's plan, for the inspector. */
export interface ExplainCommand {
  type: 'explain'
  id: number
  collection: string
  query: QuerySpec
  search?: string | undefined
  count?: boolean | undefined
}

/** ExplainNestedCommand asks for SQLite's plan of each level of a nested query. Each line ends with the level's number. */
export interface ExplainNestedCommand {
  type: 'explainNested'
  id: number
  collection: string
  query: QuerySpec
  /** Count asks for the number of rows in their place. */
  count?: boolean | undefined
  /** Search is for the top level alone. */
  search?: string | undefined
  /** Join pairs the columns of the level above, or of Through, with this one's. */
  join?: ColumnPair[] | undefined
  /** Through is a junction between the level above and this one. */
  through?: NestedSpec | undefined
  /** Tests has the related rows that the filter's "some" conditions look for. */
  tests?: NestedSpec[] | undefined
  include?: NestedSpec[] | undefined
}

/** ListPartitionsCommand asks about a collection's partitions, for the inspector. The answer has two lists. One has the rows of
 * a wire.ListPartitions. The other has those that any tab uses, each with its status if this tab does. */
export interface ListPartitionsCommand {
  type: 'partitions'
  id: number
  collection: string
}

/** BeginCommand starts a transaction. The page numbers them from 1. */
export interface BeginCommand {
  type: 'begin'
  collection: string
  run: string
  tx: number
}

/** ReserveCommand takes the commit turn for a transaction. */
export interface ReserveCommand {
  type: 'reserve'
  collection: string
  run: string
  tx: number
}

/** ReplaceCommand makes a transaction's rows replace all others. */
export interface ReplaceCommand {
  type: 'replace'
  collection: string
  run: string
  tx: number
}

/** UpsertCommand stores a whole row. */
export interface UpsertCommand {
  type: 'upsert'
  collection: string
  run: string
  tx: number
  row: Record<string, Cell>
}

/** UpdateCommand changes some columns of a row. */
export interface UpdateCommand {
  type: 'update'
  collection: string
  run: string
  tx: number
  row: Record<string, Cell>
}

/** DeleteCommand removes a row. */
export interface DeleteCommand {
  type: 'delete'
  collection: string
  run: string
  tx: number
  row: Record<string, Cell>
}

/** AddTxidCommand says that a transaction has the changes of one of the server's. */
export interface AddTxidCommand {
  type: 'addTxid'
  collection: string
  run: string
  tx: number
  txid: number
}

/** CommitCommand is answered once a transaction is on disk. */
export interface CommitCommand {
  type: 'commit'
  id: number
  collection: string
  run: string
  tx: number
  cursor?: string | undefined
}

/** AbandonCommand discards a transaction. */
export interface AbandonCommand {
  type: 'abandon'
  collection: string
  run: string
  tx: number
}

/** BaselineCommand asks for the server's rows as they are stored. */
export interface BaselineCommand {
  type: 'baseline'
  id: number
  collection: string
  run: string
}

/** ServeSubsetsCommand says that the source is on demand, and has a handler for FetchSubset. */
export interface ServeSubsetsCommand {
  type: 'onSubset'
  collection: string
  run: string
}

/** ReadyCommand says that what has been committed completes the first load. */
export interface ReadyCommand {
  type: 'ready'
  collection: string
  run: string
}

/** ReturnedCommand says that the source's function has returned. */
export interface ReturnedCommand {
  type: 'returned'
  collection: string
  run: string
}

/** FailedCommand says that the source's function has thrown. */
export interface FailedCommand {
  type: 'failed'
  collection: string
  run: string
  error: Fault
}

/** HandlerThrewCommand says that a subset handler has thrown. */
export interface HandlerThrewCommand {
  type: 'threw'
  collection: string
  run: string
  /** Tx is how many transactions had been begun before the handler was called. */
  tx: number
}

export type Command =
  | OpenCommand
  | CloseCommand
  | SetVisibleCommand
  | OnlineCommand
  | RetryCommand
  | PingCommand
  | SealCommand
  | AnswerCommand
  | CancelCommand
  | SetOwnerRoleCommand
  | SetUploaderRoleCommand
  | ResyncCommand
  | AwaitTxidCommand
  | SyncCommand
  | EvictCommand
  | SubscribeCommand
  | SelectCommand
  | SQLCommand
  | NestCommand
  | SetLimitCommand
  | UnsubscribeCommand
  | WriteCommand
  | AwaitAcceptedCommand
  | AwaitConfirmedCommand
  | DismissCommand
  | DiscardCommand
  | FollowTimelineCommand
  | SurveyCommand
  | ExplainCommand
  | ExplainNestedCommand
  | ListPartitionsCommand
  | BeginCommand
  | ReserveCommand
  | ReplaceCommand
  | UpsertCommand
  | UpdateCommand
  | DeleteCommand
  | AddTxidCommand
  | CommitCommand
  | AbandonCommand
  | BaselineCommand
  | ServeSubsetsCommand
  | ReadyCommand
  | ReturnedCommand
  | FailedCommand
  | HandlerThrewCommand

/** DoneEvent answers a Call. */
export interface DoneEvent {
  type: 'done'
  id: number
  error?: Fault | undefined
  rows?: Cell[][] | undefined
  /** Store is the one that a write was made in. */
  store?: string | undefined
  /** JoinedWrite is the id of the write that it was coalesced with. */
  joinedWrite?: string | undefined
}

/** ResultEvent is what a subscription now shows. */
export interface ResultEvent {
  type: 'result'
  id: number
  /** Rows lists arrays of cells, with a Kept in place of each stretch that the last result had too.
   * It is absent if the subscription is refused. */
  rows?: (Cell[] | Kept | Revised)[] | undefined
  /** Columns describes the rows of SQL. */
  columns?: ColumnSpec[] | undefined
  complete?: boolean | undefined
  hasMore?: boolean | undefined
  /** Partial is true of a result that waiting will not complete. */
  partial?: boolean | undefined
  /** Store and Seq say where the rows are true. */
  store?: string | undefined
  seq?: number | undefined
  error?: Fault | undefined
  /** Retried is why the result is not complete yet, while its source keeps trying. */
  retried?: Fault | undefined
  /** Status is all that the result of a Sync has. */
  status?: StatusSpec | undefined
}

/** ResultPartEvent has the next rows of a very large result, whose own event has the last. */
export interface ResultPartEvent {
  type: 'rows'
  id: number
  rows: (Cell[] | Kept | Revised)[]
}

/** PongEvent answers a Ping. */
export interface PongEvent {
  type: 'pong'
}

/** ClosedEvent is the last event. */
export interface ClosedEvent {
  type: 'closed'
  error: Fault
}

/** StatusEvent says how a collection's source is doing. */
export interface StatusEvent {
  type: 'status'
  collection: string
  status: StatusSpec
}

/** StoreEvent says which store the tab has, and what is wrong with it, if anything. */
export interface StoreEvent {
  type: 'store'
  store?: string | undefined
  /** Memory is true if the store is not on disk. */
  memory?: boolean | undefined
  error?: Fault | undefined
}

/** LastCommitEvent is the last commit that the runtime has heard of. The page keeps it for the next runtime. */
export interface LastCommitEvent {
  type: 'lastCommit'
  lastCommit?: CommitID | undefined
}

/** NeedsStoreEvent tells a hidden page whether its runtime is waiting for the store. */
export interface NeedsStoreEvent {
  type: 'needsStore'
  on: boolean
}

/** UnsentEvent counts the writes that the server has yet to accept. */
export interface UnsentEvent {
  type: 'unsent'
  unsent: number
}

/** FailingEvent names the write whose uploads keep failing, if there is one. */
export interface FailingEvent {
  type: 'failing'
  failing?: FailingWrite | undefined
}

/** EvictedEvent counts the commits that have evicted rows of a collection, in the present store. */
export interface EvictedEvent {
  type: 'evicted'
  collection: string
  count: number
}

/** StartSourceEvent has the page call the source that the app wrote. */
export interface StartSourceEvent {
  type: 'start'
  collection: string
  run: string
  cursor?: string | undefined
}

/** StopSourceEvent ends that run of the source. */
export interface StopSourceEvent {
  type: 'stop'
  collection: string
  run: string
  error: Fault
}

/** UploadEvent asks the app to send a write to its server, or a batch of them. */
export interface UploadEvent {
  type: 'upload'
  id: number
  /** Bodies has each write's, as JSON. */
  bodies: string[]
}

/** AskHeadersEvent asks the app for the headers of a source's next request. */
export interface AskHeadersEvent {
  type: 'headers'
  id: number
  collection: string
}

/** AskPartitionParamsEvent asks the app for the parameters of one partition's shape. */
export interface AskPartitionParamsEvent {
  type: 'partitionParams'
  id: number
  collection: string
  values: Record<string, Cell>
}

/** FetchSubsetEvent asks the app's subset handler to commit the rows of a query. */
export interface FetchSubsetEvent {
  type: 'subset'
  id: number
  collection: string
  run: string
  query: QuerySpec
}

/** MigrateEvent asks for the new rows of a local collection, given those that are stored. */
export interface MigrateEvent {
  type: 'migrate'
  id: number
  collection: string
  /** Columns, Key and AppVersion are those that the rows were stored under. */
  columns: ColumnSpec[]
  key: string[]
  appVersion: number
  rows: Cell[][]
}

/** CancelQuestionEvent says that an answer is no longer wanted. */
export interface CancelQuestionEvent {
  type: 'cancel'
  id: number
}

export type Event =
  | DoneEvent
  | ResultEvent
  | ResultPartEvent
  | PongEvent
  | ClosedEvent
  | StatusEvent
  | StoreEvent
  | LastCommitEvent
  | NeedsStoreEvent
  | UnsentEvent
  | FailingEvent
  | EvictedEvent
  | StartSourceEvent
  | StopSourceEvent
  | UploadEvent
  | AskHeadersEvent
  | AskPartitionParamsEvent
  | FetchSubsetEvent
  | MigrateEvent
  | CancelQuestionEvent

export type SourceSettings =
  | ElectricSettings

/** CollectionSpec is a declaration and its source. */
export interface CollectionSpec {
  name: string
  columns: ColumnSpec[]
  key: string[]
  indexes?: string[][] | undefined
  /** Search lists the columns that are indexed as full text. */
  search?: string[] | undefined
  /** Local is true if there is no source, so that the rows exist nowhere else. */
  local?: boolean | undefined
  /** Shape identifies where the rows come from. A cursor is good for one shape only. */
  shape: string
  /** Relations has those that start from the collection. */
  relations?: RelationSpec[] | undefined
  /** Group names the collections of its atomic group, sorted, if it is in one. */
  group?: string[] | undefined
  /** PartitionBy lists the columns whose values each have a source of their own. */
  partitionBy?: string[] | undefined
  /** KeepFor is how many milliseconds unused rows are kept. Without it they are kept for ever. */
  keepFor?: number | undefined
  /** ServerSet lists the columns whose values are never uploaded. Those of the key are temporary until the server has set them. */
  serverSet?: string[] | undefined
  /** KeyRefs lists the columns that can hold a temporary key: the collection's own, and those that relations tie to any. */
  keyRefs?: KeyRef[] | undefined
  /** Source is absent if the source is a function in the page, or the collection is local. */
  source?: SourceSpec | undefined
}

/** CommitID names one commit: its seq, and the term that made it, if that is known. */
export interface CommitID {
  seq: number
  term: string
}

/** Fault becomes a TabstepError in the page. In Go its zero value means no
 * error, so that messages can hold and compare it by value. */
export interface Fault {
  code: ErrorCode
  message: string
}

/** UploadOutcome is what has become of the upload of one write. */
export interface UploadOutcome {
  /** Txid is the server's transaction, in digits, and Keys the JSON of the keys that it has set. */
  txid?: string | undefined
  keys?: string | undefined
  /** Error is absent if the server has accepted the write. */
  error?: Fault | undefined
}

/** Edit is one insert, update or delete. */
export interface Edit {
  collection: string
  op: Verb
  row: Record<string, Cell>
  /** Terms is absent if the edit only sets values. */
  terms?: OpTerms | undefined
}

/** QuerySpec is a query as JSON: how it travels between the page, the runtime and the
 * store, and how the file keeps coverage. */
export interface QuerySpec {
  where?: FilterSpec | undefined
  orderBy?: TermSpec[] | undefined
  limit?: number | undefined
  /** After or Before has a cell for each column of the order and of the key. */
  after?: Record<string, Cell> | undefined
  before?: Record<string, Cell> | undefined
}

/** Argument is a value to bind: a cell, and the name of its type. */
export interface Argument {
  type: string
  cell: Cell
}

/** ColumnPair names a column of one collection, and the column of another that has the same value in related rows. */
export interface ColumnPair {
  from: string
  to: string
}

/** NestedSpec is a level of a nested query as JSON, with all the levels below it. */
export interface NestedSpec {
  collection: string
  query: QuerySpec
  /** Count asks for the number of rows in their place. */
  count?: boolean | undefined
  /** Search is for the top level alone. */
  search?: string | undefined
  /** Join pairs the columns of the level above, or of Through, with this one's. */
  join?: ColumnPair[] | undefined
  /** Through is a junction between the level above and this one. */
  through?: NestedSpec | undefined
  /** Tests has the related rows that the filter's "some" conditions look for. */
  tests?: NestedSpec[] | undefined
  include?: NestedSpec[] | undefined
}

/** ColumnSpec is one column of a declaration. */
export interface ColumnSpec {
  name: string
  type: string
  /** Collation is "C" where the server sorts this text by its bytes, as tabstep does. */
  collation?: string | undefined
  /** Labels makes a text column an enum, which sorts in their order. */
  labels?: string[] | undefined
}

/** StatusSpec is how a collection's source is doing. */
export interface StatusSpec {
  state: LoadState
  error?: Fault | undefined
  connection: Connection
  /** LastSyncedAt is in Unix milliseconds, or 0. */
  lastSyncedAt?: number | undefined
  /** Received counts the changes that the source has had since its last full load began. */
  received: number
  /** Replacing is true from the start of a full load until its rows are published. */
  replacing: boolean
  /** Position is how far the source has read, for people to look at. */
  position?: string | undefined
}

/** FailingWrite names a write, how many of its uploads have failed, and why the last did. */
export interface FailingWrite {
  id: string
  attempts: number
  error: Fault
}

/** ElectricSettings is what a collection declares of its shape. */
export interface ElectricSettings {
  url: string
  params: Record<string, string>
  /** Repeats has the values before the last, of each parameter that the app's URL repeats. */
  repeats: Record<string, string[]>
  /** Headers is true if the page must be asked for headers before each request. */
  headers: boolean
  mode: ElectricMode
  /** SSE asks for server-sent events in place of long polls. */
  sse: boolean
  /** Names gives the server's name for each column that the app calls otherwise. */
  names: Record<string, string>
  /** PartitionParams is true if the page must be asked for each partition's parameters. */
  partitionParams?: boolean | undefined
  /** EvictIfForbidden has the rows evicted after a 403. */
  evictIfForbidden?: boolean | undefined
}

export type KeyState =
  | 'waiting'
  | 'replaced'
  | 'failed'

/** Kept stands for rows of a subscription's last result, which so keep their identity. */
export interface Kept {
  from: number
  count: number
}

/** Revised is a new version of a row of a nested query. The lists that it includes may keep stretches of the old version's. */
export interface Revised {
  /** Was is the old version's place in the last result's list. */
  was: number
  row: Cell[]
}

/** HttpRequest is a GET or, if it has a body, a POST of JSON. A POST may be sent twice, so it must be safe to
 * repeat. */
export interface HttpRequest {
  url: string
  headers?: Record<string, string> | undefined
  body?: string | undefined
  /** Live is true if the server will hold the connection until something changes. */
  live?: boolean | undefined
}

/** HttpResponse is news of a request. */
export interface HttpResponse {
  /** Partial is true while more is coming. */
  partial?: boolean | undefined
  status?: number | undefined
  /** Header has lower-case names. */
  header?: Record<string, string> | undefined
  /** Failure is the browser's word for why there is no whole response. */
  failure?: string | undefined
  /** TooLarge is true if the body was given up at MaxResponseBytes. */
  tooLarge?: boolean | undefined
  /** NoConnection is true if a live request was not made, for want of a connection to spare. */
  noConnection?: boolean | undefined
}

/** RelationSpec is what the store needs to know of a relation. For one through a junction, it leads to the junction. */
export interface RelationSpec {
  collection: string
  join: ColumnPair[]
  many?: boolean | undefined
  /** Cascade hides the related rows of a row while its delete is unsettled. */
  cascade?: boolean | undefined
  /** NoForeignKey is true if the server may have related rows before a row is inserted. */
  noForeignKey?: boolean | undefined
}

/** KeyRef says that a column can hold the values of a key column that the server sets. */
export interface KeyRef {
  column: string
  /** Collection and KeyColumn name that key column. */
  collection: string
  keyColumn: string
}

/** SourceSpec names a kind of source in Go, and has its settings. */
export interface SourceSpec {
  kind: string
  settings: SourceSettings
}

export type ErrorCode =
  | 'aborted'
  | 'asset-failed'
  | 'bad-response'
  | 'closed'
  | 'duplicate-key'
  | 'incomplete'
  | 'internal'
  | 'invalid-declaration'
  | 'invalid-query'
  | 'invalid-value'
  | 'leader-stalled'
  | 'migration-failed'
  | 'migration-needed'
  | 'missing-row'
  | 'network'
  | 'outdated'
  | 'read-only'
  | 'schema-mismatch'
  | 'server-error'
  | 'shape-refused'
  | 'source-failed'
  | 'stale'
  | 'storage-damaged'
  | 'storage-failed'
  | 'storage-full'
  | 'storage-unavailable'
  | 'store-lost'
  | 'too-large'
  | 'too-slow'
  | 'turn-held'
  | 'turn-timeout'
  | 'unauthorized'
  | 'unknown-column'
  | 'unsent-writes'
  | 'unsupported'
  | 'upload-failed'
  | 'wiped'
  | 'write-discarded'
  | 'write-rejected'

export type Verb =
  | 'insert'
  | 'update'
  | 'delete'

/** OpTerms is what an op of a write has besides its values. As the op's note, it is part of the file format. */
export interface OpTerms {
  changes?: ChangeSpec[] | undefined
  /** Expect has the cells that the row must have. */
  expect?: Record<string, Cell> | undefined
  /** Upsert lets an insert replace the row that has its key. */
  upsert?: boolean | undefined
  /** Sent is the store's own mark on changes that the server may have applied. */
  sent?: boolean | undefined
}

/** FilterSpec is a filter as JSON. Its values are cells. */
export interface FilterSpec {
  op: Operator
  args?: FilterSpec[] | undefined
  column?: string | undefined
  values?: Cell[] | undefined
  /** Test goes with "some". It numbers one of the query's tests of related rows. */
  test?: number | undefined
}

/** TermSpec is a term as JSON. */
export interface TermSpec {
  column: string
  descending?: boolean | undefined
}

export type LoadState =
  | 'loading'
  | 'ready'
  | 'error'

export type Connection =
  | 'connecting'
  | 'syncing'
  | 'live'
  | 'offline'
  | 'stopped'
  | 'local'

export type ElectricMode =
  | 'eager'
  | 'on-demand'
  | 'progressive'

/** ChangeSpec makes a column's new value from its old one. Its operand is a cell of the column's type. */
export interface ChangeSpec {
  column: string
  kind: string
  operand: Cell
}

export type Operator =
  | 'and'
  | 'or'
  | 'not'
  | 'null'
  | 'eq'
  | 'ne'
  | 'gt'
  | 'gte'
  | 'lt'
  | 'lte'
  | 'in'
  | 'notIn'
  | 'like'
  | 'ilike'
  | 'contains'
  | 'some'

import type {
  Database,
  Json,
  Key,
  OpenOptions,
  Patch,
  Row,
  Schema,
  Upload,
  UploadBody,
  UploadOp,
  UploadResult,
  WriteTransaction,
} from '../index.js'

type Name<S extends Schema> = keyof S & string
type RowOf<S extends Schema, N extends keyof S> = Row<S[N]['columns']>
type KeyOf<S extends Schema, N extends keyof S> = Key<S[N]['columns'], S[N]['key']>
type PatchOf<S extends Schema, N extends keyof S> = Patch<S[N]['columns']>

/** A row as the app's own insert takes it. Columns that are nullable, have a default or are `serverSet` may be left out. */
type NewRowOf<S extends Schema, N extends keyof S> = Parameters<WriteTransaction<S>[N]['insert']>[0]

/** What `openTest` takes. */
export interface TestOptions<S extends Schema> extends Pick<OpenOptions<S>, 'collections' | 'atomic'> {
  /** Takes each write in the server's place, as an app's own does. It can pass the write on with `server.receive`. */
  upload?:
    | ((
        write: UploadBody,
        options: { signal: AbortSignal; server: TestServer<NoInfer<S>> },
      ) => ReturnType<Upload>)
    | undefined
  /** The rows that the server has at the start. Those of a local collection are put in the database. */
  seed?: { readonly [N in keyof NoInfer<S>]?: readonly NewRowOf<NoInfer<S>, N>[] } | undefined
  /** The server's function for each `action` of the app's writes. */
  actions?: Readonly<Record<string, TestAction<NoInfer<S>>>> | undefined
  /** Says which of a collection's rows the server sends, in the place of its source's `where`. */
  visible?:
    | {
        readonly [N in keyof NoInfer<S>]?: (
          row: RowOf<NoInfer<S>, N>,
          server: ServerRows<NoInfer<S>>,
        ) => boolean
      }
    | undefined
  /** What the server gives the columns that an insert leaves out, such as those in `serverSet`. */
  serverDefaults?: { readonly [N in keyof NoInfer<S>]?: ServerDefaults<PatchOf<NoInfer<S>, N>> } | undefined
}

type ServerDefaults<Values> = { readonly [Column in keyof Values]?: Values[Column] | (() => Values[Column]) }

/** What `openTest` resolves with. */
export interface TestKit<S extends Schema> {
  /** The first tab's database. */
  readonly db: Database<S>
  readonly server: TestServer<S>
  /** Opens another tab on the same stored data. After `db.close()`, that is a reload. */
  openTab(): Promise<Database<S>>
  /** Resolves once all that is under way between the tabs and the server has ended, and shows in every result. */
  settled(): Promise<void>
  /** Closes every tab, and frees the database's memory. */
  close(): Promise<void>
}

/** Reads the server's rows. */
export interface ServerRows<S extends Schema> {
  /** All the rows of a collection, in the order of their inserts. */
  rows<N extends Name<S>>(collection: N): RowOf<S, N>[]
  get<N extends Name<S>>(collection: N, key: KeyOf<S, N>): RowOf<S, N> | undefined
}

/** One transaction of the server's. Its reads see its own changes. */
export interface ServerTransaction<S extends Schema> extends ServerRows<S> {
  insert<N extends Name<S>>(collection: N, row: NewRowOf<S, N>): RowOf<S, N>
  update<N extends Name<S>>(collection: N, key: KeyOf<S, N>, patch: PatchOf<S, N>): RowOf<S, N>
  delete<N extends Name<S>>(collection: N, key: KeyOf<S, N>): void
}

/** Does on the test server what the real one's action does. It throws `WriteRejected` to refuse the write. */
export type TestAction<S extends Schema> = (
  tx: ServerTransaction<S>,
  write: { args: Json; meta: Json; ops: UploadOp[] },
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement must fit.
) => Pick<UploadResult, 'keys'> | undefined | void

/** Stands in for the sources and for `upload`. Each promise resolves once the tabs show what was done. */
export interface TestServer<S extends Schema> extends ServerRows<S> {
  insert<N extends Name<S>>(collection: N, row: NewRowOf<S, N>): Promise<RowOf<S, N>>
  update<N extends Name<S>>(collection: N, key: KeyOf<S, N>, patch: PatchOf<S, N>): Promise<RowOf<S, N>>
  delete<N extends Name<S>>(collection: N, key: KeyOf<S, N>): Promise<void>
  /** Commits all that `edit` does as one transaction, or nothing if it throws. */
  transaction<T>(edit: (tx: ServerTransaction<S>) => T extends PromiseLike<unknown> ? never : T): Promise<T>
  /** Cuts the tabs off from the server, or with `false` connects them again. */
  setOffline(isOffline?: boolean): Promise<void>
  /** Answers 403 for a collection or one of its partitions, or with `false` ceases to. */
  setForbidden<N extends Name<S>>(
    collection: N,
    isForbidden: boolean,
    partition?: PatchOf<S, N>,
  ): Promise<void>
  /** Rejects the next write that arrives. Each call is for one more. */
  rejectNext(reason?: string): void
  /** The bodies that have arrived, in order, whether they were accepted or not. */
  readonly uploads: readonly UploadBody[]
  /** Takes a write, as the default `upload` has it do. A test's own `upload` passes writes on with this. */
  receive(write: UploadBody): Promise<UploadResult>
}

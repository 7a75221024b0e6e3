// The types that are inferred from a declaration.

import type { PreciseType } from './precise-types.js'
import type { IncludeOption, NestedRowInput, Nothing, RelatedConditions } from './relation-types.js'

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json }

/** For each Postgres type: what a row holds, and what else is accepted in its place. */
interface Scalars {
  bool: [boolean, never]
  int2: [number, never]
  int4: [number, never]
  int8: [bigint, number | string]
  float4: [number, never]
  float8: [number, never]
  numeric: [string, number | bigint]
  text: [string, never]
  varchar: [string, never]
  bpchar: [string, never]
  uuid: [string, never]
  json: [Json, never]
  jsonb: [Json, never]
  bytea: [Uint8Array, never]
  date: [string, Date]
  timestamp: [string, Date]
  timestamptz: [string, Date]
  time: [string, never]
  timetz: [string, never]
  interval: [string, never]
}

export type ScalarType = keyof Scalars

/** A Postgres type name, with `[]` for an array and then `?` if it may be null. */
export type ColumnType = `${ScalarType}${'' | '[]'}${'' | '?'}`

export type Columns = Record<string, ColumnType | PreciseType>

/** A column's type as a name, such as `enum[]?`. */
export type TypeName<T> = T extends PreciseType<infer Name> ? Name : T

export type Name<C extends Columns> = keyof C & string

type Text = 'text' | 'varchar' | 'bpchar'

/** The columns whose type starts with one of `S`. */
type NameOf<C extends Columns, S extends string> = {
  [N in Name<C>]: Extract<TypeName<C[N]>, `${S}${string}`> extends never ? never : N
}[Name<C>]

export type TextName<C extends Columns> = NameOf<C, Text>

/** The columns that have an order, which is all but JSON. */
export type OrderedName<C extends Columns> = NameOf<C, Exclude<ScalarType, 'json' | 'jsonb'> | 'enum'>

export type KeyColumns<C extends Columns> = Name<C> | readonly Name<C>[]

/** What a row holds in a column of the type `T`. */
export type Value<T> =
  T extends PreciseType<infer Name, infer Scalar>
    ? Wrapped<Name, Scalar, Scalar[]>
    : T extends `${infer U}?`
      ? Value<U> | null
      : T extends `${infer U}[]`
        ? Value<U>[]
        : Scalars[T & ScalarType][0]

/** What a write or a filter may give for a column of the type `T`. */
export type Input<T> =
  T extends PreciseType<infer Name, infer Scalar>
    ? Wrapped<Name, Scalar, readonly Scalar[]>
    : T extends `${infer U}?`
      ? Input<U> | null
      : T extends `${infer U}[]`
        ? readonly Input<U>[]
        : Scalars[T & ScalarType][number]

/** Picks one value or a list of them, and adds null, as a type's name says. */
type Wrapped<Name, One, List> = Name extends `${infer U}?`
  ? Wrapped<U, One, List> | null
  : Name extends `${string}[]`
    ? List
    : One

export type Row<C extends Columns> = { readonly [N in keyof C]: Value<C[N]> }

/** A row as a source gives it. Nullable columns may be left out. */
export type RowInput<C extends Columns> = NewRow<C>

/** A row to insert. The columns `D`, which have defaults, may be left out too. */
export type NewRow<C extends Columns, D = never> = {
  [N in keyof C as TypeName<C[N]> extends `${string}?` ? never : N extends D ? never : N]: Input<C[N]>
} & Patch<C>

export type Patch<C extends Columns> = { -readonly [N in keyof C]?: Input<C[N]> | undefined }

/** A key's value; for a key of several columns, an object of them or a list in their order. */
export type Key<C extends Columns, K> = K extends readonly Name<C>[]
  ?
      | { [N in K[number]]: Input<C[N]> }
      | { readonly [I in keyof K]: Input<C[K[I] & keyof C]> }
      | (K extends readonly [infer Only extends Name<C>] ? Input<C[Only]> : never)
  : Input<C[K & keyof C]>

/** A key as its row has it: the value of its one column, or an object of several. */
export type StoredKey<C extends Columns, K> = K extends readonly [infer Only extends Name<C>]
  ? Value<C[Only]>
  : K extends readonly Name<C>[]
    ? { [N in K[number]]: Value<C[N]> }
    : Value<C[K & keyof C]>

/** A column's type without its `?`. */
export type NotNull<T> =
  T extends PreciseType<`${infer Name}?`, infer Scalar>
    ? PreciseType<Name, Scalar>
    : T extends `${infer U}?`
      ? U
      : T

interface Comparisons<V> {
  eq?: V | null
  ne?: V | null
  gt?: V
  gte?: V
  lt?: V
  lte?: V
  in?: readonly (V | null)[]
  notIn?: readonly (V | null)[]
}

type ArrayCondition<List, Element> = List | null | (Comparisons<List> & { contains?: Element | List })

type Condition<T> = T extends `json${string}` | PreciseType<`json${string}`>
  ? null | { eq?: null; ne?: null }
  : T extends PreciseType<'enum[]', infer Label>
    ? ArrayCondition<Input<T>, Label>
    : T extends `${infer U}[]`
      ? ArrayCondition<Input<T>, Input<U>>
      : T extends Text
        ? string | null | (Comparisons<string> & { like?: string; ilike?: string; contains?: string })
        : Input<T> | null | Comparisons<Input<T>>

type Conditions<C extends Columns> = { -readonly [N in keyof C]?: Condition<NotNull<C[N]>> }

/** A filter. All of an object's conditions must hold. `L` has the collection's relations. */
export type Where<C extends Columns, L = Nothing> = Conditions<C> &
  RelatedConditions<L> & {
    AND?: readonly Where<C, L>[]
    OR?: readonly Where<C, L>[]
    NOT?: Where<C, L>
  }

export type OrderBy<C extends Columns> = { [N in OrderedName<C>]?: 'asc' | 'desc' }

export interface CountOptions<C extends Columns, L = Nothing> {
  where?: Where<C, L> | undefined
  /** Words that a row must all have in its `search` columns, each as the start of a word. */
  search?: string | undefined
}

/** A place in a query's order: a row, or only its sort columns and its key. */
type Place<C extends Columns> = { readonly [N in keyof C]?: Input<C[N]> }

export interface IncludeOptions<L, I> {
  /** The related rows that each row has too, by the names of their relations. */
  include?: IncludeOption<L, I> | undefined
}

export interface QueryOptions<C extends Columns, L = Nothing, I = Nothing>
  extends CountOptions<C, L>,
    IncludeOptions<L, I> {
  /** The key, ascending, breaks ties. Without it, a search has its best matches first, unless it has very many. */
  orderBy?: OrderBy<C> | readonly OrderBy<C>[] | undefined
  limit?: number | undefined
  /** Gives the rows that begin just past this one. */
  after?: Place<C> | null | undefined
  /** Gives the rows that end just ahead of this one, in the query's order. */
  before?: Place<C> | null | undefined
  /**
   * The query's answer from elsewhere, such as server rendering. A database from `createDatabase` shows it,
   * as `provisional`, until the store's is complete.
   */
  initialRows?: readonly NestedRowInput<C, L, NoInfer<I>>[] | undefined
}

/** What `pg_current_xact_id()` returns, in any form. */
export type Txid = number | bigint | string

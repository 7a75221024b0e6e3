// The types that are inferred from relations: what a query may include, and the rows that it then has.

import type { Columns, Name, OrderBy, Row, RowInput, Where } from './types.js'

/** Pairs columns that have equal values in related rows, as `{ ours: 'theirs' }`. */
type Pairs<Ours extends string = string> = { readonly [N in Ours]?: string }

/** Leads from a row to one row of a collection, or to none. */
interface One<C extends Columns> {
  readonly one: string
  readonly on: Pairs<Name<C>>
}

/** Leads from a row to any number of rows of a collection. */
interface Many<C extends Columns> {
  readonly many: string
  /** With `through`, it pairs our columns with the junction's. */
  readonly on: Pairs<Name<C>>
  /** A junction: a collection whose rows each link one of ours to one of theirs. */
  readonly through?: string
  /** With `through`, it pairs the junction's columns with theirs. */
  readonly to?: Pairs
  /** Hides the related rows, or the junction's, while the delete of our row is unsettled. */
  readonly cascade?: boolean
  /** `false` says that the server may have related rows of a row that the app inserts, so that they are fetched. */
  readonly foreignKey?: boolean
}

export type Relations<C extends Columns = Columns> = { readonly [name: string]: One<C> | Many<C> }

/** An object type without properties. */
export type Nothing = Record<never, never>

/** A relation, once the schema has told what it leads to. */
export interface Link {
  isMany: boolean
  columns: Columns
  links: unknown
}

/** As an interface, it is worked out only as deep as a query goes. So relations may form cycles. */
export interface LinkTo<S, N extends keyof S, IsMany extends boolean> {
  isMany: IsMany
  columns: ColumnsOf<S, N>
  links: LinksOf<S, N>
}

type ColumnsOf<S, N extends keyof S> = S[N] extends { columns: infer C extends Columns } ? C : never

type RelationsOf<Declared> = 'relations' extends keyof Declared ? NonNullable<Declared['relations']> : Nothing

type ToLink<S, Relation> = Relation extends { one: infer N extends keyof S }
  ? LinkTo<S, N, false>
  : Relation extends { many: infer N extends keyof S }
    ? LinkTo<S, N, true>
    : never

/** By name, the links of the collection `N` of the schema `S`. */
export type LinksOf<S, N extends keyof S> = [keyof RelationsOf<S[N]>] extends [never]
  ? Nothing
  : { [R in keyof RelationsOf<S[N]>]: ToLink<S, RelationsOf<S[N]>[R]> }

/** A filter's conditions on related rows. */
export type RelatedConditions<L> = {
  -readonly [R in keyof L]?: L[R] extends Link ? RelatedCondition<L[R]> : never
}

interface RelatedCondition<To extends Link> {
  /** At least one related row matches. `{}` matches any. */
  some?: Where<To['columns'], To['links']>
  /** No related row matches. */
  none?: Where<To['columns'], To['links']>
}

interface OneOptions<To extends Link> {
  where?: Where<To['columns'], To['links']> | undefined
  orderBy?: OrderBy<To['columns']> | readonly OrderBy<To['columns']>[] | undefined
  include?: Include<To['links']> | undefined
}

interface ManyOptions<To extends Link> extends OneOptions<To> {
  /** How many rows each parent has at most. */
  limit?: number | undefined
  /** Gives the number of related rows in their place. Of the other options it takes only `where`. */
  count?: true
}

type IncludeOptions<To> = To extends Link
  ? To['isMany'] extends true
    ? ManyOptions<To>
    : OneOptions<To>
  : never

/** The relations to include, each as `true` or with its options. */
export type Include<L> = { readonly [R in keyof L]?: boolean | IncludeOptions<L[R]> | undefined }

/**
 * Whether `I` includes nothing that is known by name. TypeScript puts `any` for it when it compares two
 * collections, and `Database<S>` must fit `Database<Schema>`.
 */
type IsPlain<I> = [keyof I] extends [never] ? true : string extends keyof I ? true : false

/**
 * The `include` option, from which `I` is inferred. TypeScript looks for no misspelt names in what it
 * has inferred, so the option is checked against a type that has only the right ones.
 */
export type IncludeOption<L, I> = IsPlain<I> extends true ? I : NoInfer<Checked<L, I>>

type Checked<L, I> = {
  [R in keyof I]: R extends keyof L ? CheckedOptions<L[R], I[R]> : `there is no relation ${R & string}`
}

type CheckedOptions<To, Given> = Given extends object
  ? { [O in keyof Given]: CheckedOption<To, O, Given[O]> }
  : Given

type CheckedOption<To, O, Given> = O extends 'include'
  ? Checked<(To & Link)['links'], Given>
  : O extends keyof IncludeOptions<To>
    ? IncludeOptions<To>[O]
    : `there is no option ${O & string} here`

/** Lists the properties of an intersection, which editors then show as one object. */
type Flatten<T> = { [N in keyof T]: T[N] }

type InnerInclude<Options> = Options extends { include: infer I } ? NonNullable<I> : Nothing

/** A row with the columns `C` and what `I` includes. */
export type NestedRow<C extends Columns, L, I> =
  IsPlain<I> extends true
    ? Row<C>
    : Flatten<Row<C> & { readonly [R in keyof I]: Included<L[R & keyof L], I[R]> }>

type Included<To, Options> = To extends Link
  ? OneOrMany<To, Options, NestedRow<To['columns'], To['links'], InnerInclude<Options>>>
  : never

/** The same, as `initialRows` takes it. */
export type NestedRowInput<C extends Columns, L, I> =
  IsPlain<I> extends true
    ? RowInput<C>
    : RowInput<C> & { readonly [R in keyof I]: IncludedInput<L[R & keyof L], I[R]> }

type IncludedInput<To, Options> = To extends Link
  ? OneOrMany<To, Options, NestedRowInput<To['columns'], To['links'], InnerInclude<Options>>>
  : never

type OneOrMany<To extends Link, Options, R> = Options extends false | undefined
  ? undefined
  : Options extends { count: true }
    ? number
    : To['isMany'] extends true
      ? readonly R[]
      : R | null

/** What a query of the collection `N` of the schema `S` can include. Use it with `satisfies`. */
export type IncludeOf<S, N extends keyof S> = Include<LinksOf<S, N>>

/** A filter of the collection `N` of the schema `S`, with conditions on its related rows. */
export type WhereOf<S, N extends keyof S> = Where<ColumnsOf<S, N>, LinksOf<S, N>>

/** A row of the collection `N` of the schema `S`, as a query with `include: I` has it. */
export type RowOf<S, N extends keyof S, I extends IncludeOf<S, N> = Nothing> = NestedRow<
  ColumnsOf<S, N>,
  LinksOf<S, N>,
  I
>

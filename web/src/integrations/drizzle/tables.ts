// Drizzle's tables and relations, made from the declarations of collections.

import {
  getTableColumns,
  type Many,
  type NotNull,
  type One,
  type Relation,
  type Relations,
  relations,
} from 'drizzle-orm'
import type { BuildColumns } from 'drizzle-orm/column-builder'
import {
  type ConvertCustomConfig,
  customType,
  type SQLiteColumn,
  type SQLiteCustomColumnBuilder,
  type SQLiteTable,
  type SQLiteTableWithColumns,
  sqliteTable,
} from 'drizzle-orm/sqlite-core'
import type { SqlColumn, SqlTable } from '../../api/sql-tables.js'
import type { StoredValue } from '../../api/sql-values.js'
import type { Columns, Row, Schema } from '../../index.js'

type NullableBuilder<N extends string, V> = SQLiteCustomColumnBuilder<
  ConvertCustomConfig<N, { data: Exclude<V, null>; driverData: unknown }>
>

type ColumnBuilders<C extends Columns> = {
  [N in keyof C & string]: null extends Row<C>[N]
    ? NullableBuilder<N, Row<C>[N]>
    : NotNull<NullableBuilder<N, Row<C>[N]>>
}

/** A table of Drizzle's for each collection. */
export type Tables<S extends Schema> = {
  [N in keyof S & string]: SQLiteTableWithColumns<{
    name: N
    schema: undefined
    columns: BuildColumns<N, ColumnBuilders<S[N]['columns']>, 'sqlite'>
    dialect: 'sqlite'
  }>
}

/** Drizzle has no relation through a junction, so those are left out. */
type ToRelations<Declared> = {
  [R in keyof Declared & string as Declared[R] extends { through: string } ? never : R]: Declared[R] extends {
    one: infer Target extends string
  }
    ? One<Target, false>
    : Many<Declared[R] extends { many: infer Target extends string } ? Target : never>
}

type DeclaredRelations<Declared> = NonNullable<Declared['relations' & keyof Declared]>

/** What Drizzle calls a schema: tables, and their relations. */
export type DrizzleSchema<S extends Schema> = Tables<S> & {
  [N in keyof S & string as `tabstep_relations ${N}`]: Relations<
    N,
    'relations' extends keyof S[N] ? ToRelations<DeclaredRelations<S[N]>> : Record<never, never>
  >
}

type AnyTables = Record<string, SQLiteTable>

export function toTables(described: readonly SqlTable[]): AnyTables {
  return Object.fromEntries(described.map((table) => [table.name, toTable(table)]))
}

function toTable({ name, key, columns }: SqlTable) {
  // Drizzle takes a row of a left join for missing if its first column is null, so the key comes first.
  const rank = ({ declared }: SqlColumn) => (key.includes(declared.name) ? 0 : 1)
  const keyFirst = columns.toSorted((a, b) => rank(a) - rank(b))
  return sqliteTable(name, Object.fromEntries(keyFirst.map((one) => [one.declared.name, toColumn(one)])))
}

function toColumn(column: SqlColumn) {
  const { name, scalar, array, nullable } = column.declared
  const builder = customType<{ data: unknown; driverData: unknown }>({
    dataType: () => (array ? `${scalar}[]` : scalar),
    toDriver: (value) => column.bind(value),
    fromDriver: (stored) => column.read(stored as StoredValue),
  })(name)
  return nullable ? builder : builder.notNull()
}

/** No collection's name starts with `tabstep_`, so the relations cannot take a table's place. */
export function toSchema(described: readonly SqlTable[]): Record<string, unknown> {
  const tables = toTables(described)
  const tableNamed = (name: string) => tables[name] as SQLiteTable
  const columnsOf = (table: string, names: string[]) =>
    names.map((name) => getTableColumns(tableNamed(table))[name]) as [SQLiteColumn, ...SQLiteColumn[]]

  const links = described.flatMap(({ name: source, relations }) =>
    Array.from(relations)
      .filter(([, { through }]) => !through)
      .map(([name, { target, isMany, on }]) => ({
        name,
        isMany,
        source,
        target: target.table.name,
        relationName: JSON.stringify([source, name]),
        ours: columnsOf(
          source,
          on.map(({ from }) => from),
        ),
        theirs: columnsOf(
          target.table.name,
          on.map(({ to }) => to),
        ),
      })),
  )

  const relationsOf = (table: string) =>
    relations(tableNamed(table), ({ one, many }) => {
      const found: Record<string, Relation> = {}
      for (const { name, isMany, source, target, relationName, ours, theirs } of links) {
        if (source === table) {
          found[name] = isMany
            ? many(tableNamed(target), { relationName })
            : one(tableNamed(target), { fields: ours, references: theirs })
        }
        // Drizzle reads the columns of a `many` from a `one` that leads back.
        if (isMany && target === table) {
          found[relationName] = one(tableNamed(source), { fields: theirs, references: ours, relationName })
        }
      }
      return found
    })

  const entries = described.map(({ name }) => [`tabstep_relations ${name}`, relationsOf(name)])
  return { ...tables, ...Object.fromEntries(entries) }
}

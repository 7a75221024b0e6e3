// Drizzle's dialect for SQLite, with three changes. Related rows, which travel as JSON, keep their large integers
// and blobs. A select says what its rows look like, since two with the same SQL can differ in that.
// And a subquery may not have two columns of one name.

import { Column, is, type Query, SQL, Subquery, sql, Table } from 'drizzle-orm'
import type { BuildRelationalQueryResult, DBQueryConfig } from 'drizzle-orm/relations'
import { SQLiteAsyncDialect, type SQLiteSelectConfig } from 'drizzle-orm/sqlite-core'
import type { SqlTable } from '../../api/sql-tables.js'
import { TabstepError } from '../../index.js'

export interface OutlinedQuery extends Query {
  /** The names and the nesting of a row's values. Only a select has one. */
  outline?: unknown
}

type RelationalOptions = Parameters<SQLiteAsyncDialect['buildRelationalQuery']>[0]

type QueryConfig = DBQueryConfig<'many', true>

export class LiveDialect extends SQLiteAsyncDialect {
  readonly #tables: readonly SqlTable[]
  readonly #outlines = new WeakMap<SQL, unknown>()

  constructor(tables: readonly SqlTable[]) {
    super()
    this.#tables = tables
  }

  override sqlToQuery(statement: SQL, invokeSource?: 'indexes'): OutlinedQuery {
    return { ...super.sqlToQuery(statement, invokeSource), outline: this.#outlines.get(statement) }
  }

  override buildSelectQuery(config: SQLiteSelectConfig): SQL {
    for (const source of [config.table, ...(config.joins ?? []).map(({ table }) => table)]) {
      if (is(source, Subquery)) checkColumnNames(source)
    }
    // SQLite takes an offset only after a limit. Drizzle would leave out -1, which is none.
    const limit = config.limit ?? (config.offset ? Number.MAX_SAFE_INTEGER : undefined)
    const statement = super.buildSelectQuery(limit === undefined ? config : { ...config, limit })
    this.#outlines.set(statement, outlineField(config.fields))
    return statement
  }

  override buildRelationalQuery(options: RelationalOptions) {
    this.#checkRelations(options)
    if (options.nestedQueryRelation) return this.#buildRelated(options)
    const built = super.buildRelationalQuery(options)
    this.#outlines.set(built.sql as SQL, outlineSelection(built.selection))
    return built
  }

  #checkRelations({ tableConfig: { tsName }, queryConfig }: RelationalOptions): void {
    const wanted = queryConfig === true ? {} : (queryConfig.with ?? {})
    for (const name of Object.keys(wanted)) {
      const relation = this.#tableNamed(tsName)?.relations.get(name)
      if (relation && !relation.through) continue
      const message = relation
        ? `Drizzle cannot follow the relation "${name}" of ${tsName} through its junction; declare one to the junction, and go on from there`
        : `${tsName} declares no relation "${name}"`
      throw new TabstepError('invalid-query', message)
    }
  }

  #tableNamed(name: string): SqlTable | undefined {
    return this.#tables.find((table) => table.name === name)
  }

  /** A column that JSON would spoil is selected as one of the `extras`, and then read as a column again. */
  #buildRelated(options: RelationalOptions) {
    const { tsName, columns } = options.tableConfig
    const config: QueryConfig = options.queryConfig === true ? {} : options.queryConfig
    const wrappers = new Map<string, readonly string[]>()
    const plainColumns: Record<string, true> = {}
    for (const { declared, jsonWrapper } of this.#tableNamed(tsName)?.columns ?? []) {
      if (!isSelected(declared.name, config)) continue
      if (jsonWrapper) wrappers.set(declared.name, jsonWrapper)
      else plainColumns[declared.name] = true
    }
    const extras: QueryConfig['extras'] = (fields, operators) => {
      const wrapped = Array.from(wrappers, ([name, parts]) => [
        name,
        sql.join(parts.map(sql.raw), fields[name]).as(name),
      ])
      const own = typeof config.extras === 'function' ? config.extras(fields, operators) : config.extras
      return { ...Object.fromEntries(wrapped), ...own }
    }
    const built = super.buildRelationalQuery({
      ...options,
      queryConfig: { ...config, columns: plainColumns, extras },
    })
    for (const selected of built.selection) {
      if (wrappers.has(selected.tsKey)) selected.field = columns[selected.tsKey] as typeof selected.field
    }
    return built
  }
}

/** Drizzle reads a subquery's columns by their names in SQL, so two of one name would both have the first's values. */
function checkColumnNames({ _: { alias, selectedFields } }: Subquery): void {
  const seen = new Map<string, unknown>()
  for (const field of fieldsIn(selectedFields)) {
    const name = is(field, Column) ? field.name : field.fieldAlias
    if (seen.has(name) && seen.get(name) !== field) {
      const message = `the subquery "${alias}" selects two columns that are named "${name}"; leave one out, or rename it with sql\`…\`.mapWith(column).as('name')`
      throw new TabstepError('invalid-query', message)
    }
    seen.set(name, field)
  }
}

/** Returns the fields of a selection that have a name in SQL, however they are nested. */
function fieldsIn(selection: unknown): (Column | SQL.Aliased)[] {
  if (is(selection, Column) || is(selection, SQL.Aliased)) return [selection]
  if (is(selection, SQL) || is(selection, Subquery)) return []
  return Object.values(selection ?? {}).flatMap(fieldsIn)
}

/** Drizzle's `columns` lists those to have or, if none is true, those to leave out. */
function isSelected(name: string, { columns }: QueryConfig): boolean {
  if (!columns) return true
  const choices = Object.values(columns)
  if (choices.includes(true)) return columns[name] === true
  return choices.includes(false) && columns[name] !== false
}

function outlineField(field: unknown): unknown {
  if (is(field, Column)) return field.columnType
  if (is(field, SQL.Aliased)) return outlineField(field.sql)
  // The source of its `mapWith` is all that can be compared of that.
  if (is(field, SQL)) return `${Reflect.get(field, 'decoder')?.mapFromDriverValue}`
  if (is(field, Table) || is(field, Subquery)) return null
  return Object.entries(field ?? {}).map(([name, inner]) => [name, outlineField(inner)])
}

function outlineSelection(selection: BuildRelationalQueryResult['selection']): unknown {
  return selection.map(({ tsKey, selection }) => [tsKey, outlineSelection(selection)])
}

// The app's own SQL, as a live statement.

import { checkOptions, isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { boundLimitPlace, selectAllFrom } from '../base/sql-text.js'
import type { Argument, Cell } from '../bridge/protocol.js'
import type { DatabaseContext } from './context.js'
import { rememberedOnly } from './early-view.js'
import { Live, type QueryKey, type Result } from './live.js'
import { type BoundSql, bindTemplate, bindValue, isTemplate, type SqlFragment } from './sql-fragment.js'
import { type ResultColumns, ResultRow, type SqlValue } from './sql-values.js'
import type { SubscriptionSpec } from './subscription.js'

/** A statement that is already text. */
export interface SqlOptions {
  /** It has a `?` for each of `params`. Never build it from what a user has typed. */
  text: string
  params?: readonly SqlValue[] | undefined
  /** With `array`, a row is a list of its values, and columns may share a name. The default is `object`. */
  rows?: 'object' | 'array' | undefined
}

/** The type of `db.sql`. */
export interface SqlFunction {
  <R = unknown[]>(options: SqlOptions & { rows: 'array' }): Live<R>
  <R = Record<string, unknown>>(options: SqlOptions): Live<R>
  <R = Record<string, unknown>>(strings: TemplateStringsArray, ...values: (SqlValue | SqlFragment)[]): Live<R>
}

/** How a statement's rows are given to the app. */
export interface RowFormat<R> {
  /** It differs between two formats that make different rows of one result. */
  name: string
  /** Whether columns may share a name. Each after the first then has a suffix, as in `id:1`. */
  allowsSameNames: boolean
  toRow(row: ResultRow): R
}

const OBJECTS: RowFormat<unknown> = {
  name: 'object',
  allowsSameNames: false,
  toRow: (row) => Object.fromEntries(row.columns.map(({ name }, i) => [name, row.value(i)])),
}

const ARRAYS: RowFormat<unknown> = {
  name: 'array',
  allowsSameNames: true,
  toRow: (row) => row.columns.map((_, i) => row.value(i)),
}

/** Makes the statement that a call of `db.sql` stands for. */
export function createStatement(context: DatabaseContext, first: unknown, values: unknown[]): Live<unknown> {
  if (isTemplate(first)) return new Statement(context, bindTemplate(first, values, 'the statement'), OBJECTS)
  const invalid = (message: string) => new TabstepError('invalid-query', message)
  if (!isPlainObject(first) || values.length > 0) {
    throw invalid(
      'db.sql is a template tag, as in db.sql`select …`, with a backslash written as two; it also takes { text, params }',
    )
  }
  const options = checkOptions(first, ['text', 'params', 'rows'], 'invalid-query', 'db.sql()')
  const { text, params = [], rows = 'object' } = options
  if (typeof text !== 'string') throw invalid(`the text of db.sql() is a string, not ${showValue(text)}`)
  if (!Array.isArray(params)) throw invalid(`the params of db.sql() are an array, not ${showValue(params)}`)
  const format = [OBJECTS, ARRAYS].find(({ name }) => name === rows)
  if (!format) throw invalid(`the rows of db.sql() are 'object' or 'array', not ${showValue(rows)}`)
  return new Statement(context, bindParams(text, params), format)
}

export function bindParams(text: string, params: readonly unknown[]): BoundSql {
  return { text, args: Array.from(params, (value, i) => bindValue(value, `value ${i + 1} of the statement`)) }
}

/** A rerun query of SQL. If it ends with a bound limit, a binding can change that and keep the rows. */
export class Statement<R> extends Live<R> {
  readonly #context: DatabaseContext
  readonly #spec: StatementSpec<R>

  constructor(context: DatabaseContext, bound: BoundSql, format: RowFormat<R>) {
    const spec = new StatementSpec(bound, format)
    super(context, spec, rememberedOnly(context))
    this.#context = context
    this.#spec = spec
  }

  override queryKey(): QueryKey<Result<R>> {
    const { text, args, format, limit } = this.#spec
    const otherArgs = limit ? args.toSpliced(limit.place, 1) : args
    return {
      context: this.#context,
      text: JSON.stringify(['sql', text, otherArgs, format.name]),
      limit: limit?.value,
      createQuery: () => new Statement(this.#context, { text, args }, format),
    }
  }

  /** For the bindings, which call it only with the limit of an equal `queryKey`. */
  setLimit(limit: number): void {
    this.#spec.setLimit(limit, this.current.rows)
    this.resubscribe()
  }
}

class StatementSpec<R> implements SubscriptionSpec<R> {
  readonly text: string
  args: readonly Argument[]
  readonly format: RowFormat<R>
  /** It is undefined unless the statement ends with a limit that is bound to a whole number. */
  readonly limit: { place: number; value: number } | undefined
  /** The cells that each row was made from. They are kept only if there is a limit. */
  readonly #cellsOfRows = new WeakMap<object, Cell[]>()
  /** By their cells, the rows that were shown when the limit last changed. The runtime sends them all again. */
  #rowsBeforeLimit = new Map<string, R>()

  constructor({ text, args }: BoundSql, format: RowFormat<R>) {
    this.text = text
    this.args = args
    this.format = format
    const place = boundLimitPlace(text)
    const argument = place && args.at(place)
    const value = argument && argument.type === 'int8' ? Number(argument.cell) : Number.NaN
    this.limit = place && Number.isSafeInteger(value) ? { place, value } : undefined
  }

  subscribeCommand(id: number) {
    // The store refuses two columns of one name, and SQLite renames those of a subquery.
    const sql = (this.format.allowsSameNames && selectAllFrom(this.text)) || this.text
    return { type: 'sql' as const, id, sql, args: [...this.args] }
  }

  rowDecoder({ columns = [] }: { columns?: ResultColumns | undefined }) {
    const known = this.#rowsBeforeLimit
    return (cells: Cell[]): R => {
      const knownRow = known.size > 0 ? known.get(JSON.stringify(cells)) : undefined
      const row = knownRow ?? Object.freeze(this.format.toRow(new ResultRow(columns, cells)))
      if (this.limit) this.#cellsOfRows.set(row as object, cells)
      return row
    }
  }

  setLimit(value: number, shownRows: readonly R[]): void {
    if (!this.limit) return
    this.limit.value = value
    this.args = this.args.with(this.limit.place, { type: 'int8', cell: `${value}` })
    const cellsOf = (row: R) => JSON.stringify(this.#cellsOfRows.get(row as object))
    this.#rowsBeforeLimit = new Map(shownRows.map((row) => [cellsOf(row), row]))
  }
}

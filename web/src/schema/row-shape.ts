import type { Cell, ResultEvent } from '../bridge/protocol.js'
import { isPending, markPending, type Table } from './table.js'

export type AnyRow = Readonly<Record<string, unknown>>

/** A list of rows as the runtime sends it: as a difference from the list that it sent last. */
export type RowEntries = NonNullable<ResultEvent['rows']>

/** Decodes a row. `earlier` is its last version, if the row's lists refer to that. */
export type RowDecoder<R> = (cells: Cell[], earlier?: R) => R

/** A relation that a query includes. */
export interface Inclusion {
  name: string
  /** What a row has under the name: a row or null, a list of rows, or a number. */
  kind: 'one' | 'many' | 'count'
  shape: RowShape
  limit: number | undefined
}

const NO_ROWS: readonly never[] = Object.freeze([])

/** What a query's rows are made of: a collection's columns, and the relations that it includes. */
export class RowShape {
  constructor(
    readonly table: Table,
    readonly inclusions: readonly Inclusion[] = [],
  ) {}

  /** The tables of the rows that a result shows. One may come more than once. */
  get tables(): Table[] {
    const shown = this.inclusions.filter(({ kind }) => kind !== 'count')
    return [this.table, ...shown.flatMap(({ shape }) => shape.tables)]
  }

  /** The names and kinds of all that is included, which the runtime is not told. */
  get outline(): unknown[] {
    return this.inclusions.map(({ name, kind, shape }) => [name, kind, shape.outline])
  }

  /** Decodes a row of a nested query, which is a list of its cells and then of what it includes. */
  readonly decodeNested: RowDecoder<AnyRow> = ([cells, ...included], earlier) => {
    const related = this.inclusions.map((inclusion, i) => {
      if (inclusion.kind === 'count') return [inclusion.name, included[i]]
      const lastRows = earlier ? includedRows(earlier, inclusion) : NO_ROWS
      const rows = decodeRows(included[i] as RowEntries, inclusion.shape.decodeNested, lastRows)
      return [inclusion.name, toIncludedValue(rows, inclusion)]
    })
    return this.table.decodeRow(cells as Cell[], Object.fromEntries(related))
  }

  /** Calls `visit` with a row, and with every row that it includes. */
  visit(row: AnyRow, visit: (table: Table, row: AnyRow) => void): void {
    visit(this.table, row)
    for (const inclusion of this.inclusions) {
      for (const inner of includedRows(row, inclusion)) inclusion.shape.visit(inner, visit)
    }
  }

  /** Returns what a row includes, with each list changed by `change`. A list whose rows stay is the same object. */
  mapIncluded(
    row: AnyRow,
    change: (rows: readonly AnyRow[], inclusion: Inclusion) => readonly AnyRow[],
  ): AnyRow {
    const entries = this.inclusions.map((inclusion) => {
      if (inclusion.kind === 'count') return [inclusion.name, row[inclusion.name]]
      const rows = includedRows(row, inclusion)
      return [inclusion.name, toIncludedValue(keepIfSame(rows, change(rows, inclusion)), inclusion)]
    })
    return Object.fromEntries(entries)
  }
}

/** Returns the rows that a row has under a relation's name, as a list. */
export function includedRows(row: AnyRow, { name, kind }: Inclusion): readonly AnyRow[] {
  if (kind === 'many') return row[name] as readonly AnyRow[]
  return kind === 'one' && row[name] ? [row[name] as AnyRow] : NO_ROWS
}

function toIncludedValue(rows: readonly AnyRow[], { kind }: Inclusion): unknown {
  return kind === 'many' ? rows : (rows[0] ?? null)
}

/** Returns a list's rows. If none has changed, it returns `lastRows` itself. */
export function decodeRows<R>(
  entries: RowEntries,
  decodeRow: RowDecoder<R>,
  lastRows: readonly R[],
): readonly R[] {
  const rows: R[] = []
  for (const entry of entries) {
    if (Array.isArray(entry)) {
      rows.push(decodeRow(entry))
    } else if ('was' in entry) {
      rows.push(decodeRow(entry.row, lastRows[entry.was]))
    } else {
      for (let i = entry.from; i < entry.from + entry.count; i++) rows.push(lastRows[i] as R)
    }
  }
  return keepIfSame(lastRows, rows)
}

/** Returns `last` if `next` has the same rows, and otherwise `next`, frozen. */
export function keepIfSame<R>(last: readonly R[], next: readonly R[]): readonly R[] {
  const areSame = last === next || (last.length === next.length && next.every((row, i) => row === last[i]))
  return areSame ? last : Object.freeze(next)
}

/** Returns a row with some other values. If it has those already, it returns the row itself. */
export function withValues(row: AnyRow, values: AnyRow): AnyRow {
  if (hasValues(row, values)) return row
  const changed = Object.freeze({ ...row, ...values })
  if (isPending(row)) markPending(changed)
  return changed
}

export function hasValues(row: AnyRow, values: AnyRow): boolean {
  return Object.keys(values).every((name) => Object.is(row[name], values[name]))
}

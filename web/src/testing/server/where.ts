// Reads the SQL of a shape's or a subset's filter. It knows all that electric/compile.go writes, and the
// plain conditions that apps write. Anything else is refused, since a guess could sync the wrong rows.

import type { Cell } from '../../bridge/protocol.js'
import type { Column } from '../../schema/table.js'
import { compareCells, parseArrayText, parseScalarText } from './postgres-values.js'
import type { Cells } from './table.js'

/** As in SQL, null stands for unknown. */
type Condition = (row: Cells) => boolean | null

/** The columns by the names that the SQL has for them, and the value of each `$n` by its number. */
export interface Scope {
  columns: ReadonlyMap<string, Column>
  params: Record<string, string>
}

/** Its message says which part of the SQL could not be read. */
export class UnreadableSql extends Error {}

export function parseWhere(sql: string, scope: Scope): (row: Cells) => boolean {
  const parser = new Parser(sql, scope)
  const condition = parser.disjunction()
  parser.expectEnd()
  return (row) => condition(row) === true
}

/** Returns the function that sorts rows by a list such as `"a" ASC, "b" DESC`. */
export function parseOrderBy(sql: string, scope: Scope): (a: Cells, b: Cells) => number {
  const parser = new Parser(sql, scope)
  const terms = parser.list(() => parser.sortTerm())
  parser.expectEnd()
  return (a, b) => {
    for (const { column, sign } of terms) {
      const difference = compareCells(column, a[column.name] ?? null, b[column.name] ?? null)
      if (difference !== 0) return sign * difference
    }
    return 0
  }
}

const TOKEN =
  /"(?:""|[^"])*"|'(?:''|[^'])*'|\$\d+|-?\d+(?:\.\d+)?|[\p{L}_][\p{L}\d_]*|::|<>|<@|@>|[<>!]=|\S/gu

const COMPARISONS = new Map<string, (difference: number) => boolean>([
  ['=', (difference) => difference === 0],
  ['<>', (difference) => difference !== 0],
  ['!=', (difference) => difference !== 0],
  ['<', (difference) => difference < 0],
  ['<=', (difference) => difference <= 0],
  ['>', (difference) => difference > 0],
  ['>=', (difference) => difference >= 0],
])

function not(condition: Condition): Condition {
  return (row) => {
    const holds = condition(row)
    return holds === null ? null : !holds
  }
}

function anyOf(conditions: Condition[]): Condition {
  return (row) => {
    const outcomes = conditions.map((condition) => condition(row))
    if (outcomes.includes(true)) return true
    return outcomes.includes(null) ? null : false
  }
}

/** A test of a column against a value, which is unknown if either is NULL. */
function test({ name }: Column, value: Cell, holds: (cell: Cell) => boolean): Condition {
  return (row) => {
    const cell = row[name] ?? null
    return cell === null || value === null ? null : holds(cell)
  }
}

function equals(column: Column, value: Cell): Condition {
  return test(column, value, (cell) => compareCells(column, cell, value) === 0)
}

function elementsOf(cell: Cell): Cell[] {
  return Array.isArray(cell) ? cell.flatMap(elementsOf) : [cell]
}

/** Postgres's `@>`, by which a NULL element equals nothing. */
function contains(column: Column, array: Cell, wanted: Cell): boolean {
  const isInArray = (element: Cell) =>
    elementsOf(array).some((other) => compareCells(column, element, other) === 0)
  return elementsOf(wanted).every((element) => element !== null && isInArray(element))
}

function likePattern(pattern: string, { ignoresCase }: { ignoresCase: boolean }): RegExp {
  const translate = (token: string) => {
    if (token === '%') return '.*'
    if (token === '_') return '.'
    const character = [...token].at(-1) as string
    return `\\u{${character.codePointAt(0)?.toString(16)}}`
  }
  return new RegExp(`^${pattern.replace(/\\?./gsu, translate)}$`, ignoresCase ? 'isu' : 'su')
}

function unquote(token: string): string {
  const quote = token.charAt(0)
  return token.slice(1, -1).replaceAll(quote + quote, quote)
}

class Parser {
  readonly #tokens: string[]
  readonly #scope: Scope
  #at = 0

  constructor(sql: string, scope: Scope) {
    this.#tokens = sql.match(TOKEN) ?? []
    this.#scope = scope
  }

  expectEnd(): void {
    if (this.#at < this.#tokens.length) throw this.#unexpected()
  }

  list<T>(readItem: () => T, separator = ','): T[] {
    const items = [readItem()]
    while (this.#accept(separator)) items.push(readItem())
    return items
  }

  sortTerm(): { column: Column; sign: number } {
    const column = this.#column()
    if (this.#accept('desc')) return { column, sign: -1 }
    this.#expect('asc')
    return { column, sign: 1 }
  }

  disjunction(): Condition {
    return anyOf(this.list(() => this.#conjunction(), 'or'))
  }

  #conjunction(): Condition {
    const conditions = this.list(() => this.#term(), 'and')
    return not(anyOf(conditions.map(not)))
  }

  #term(): Condition {
    if (this.#accept('not')) return not(this.#term())
    if (this.#accept('(')) return this.#untilClosed(() => this.disjunction())
    if (this.#accept('true')) {
      const holds = !this.#accept('=') || this.#text() === 'true'
      return () => holds
    }
    return this.#conditionOn(this.#column())
  }

  #conditionOn(column: Column): Condition {
    if (this.#accept('is')) {
      const isNegated = this.#accept('not')
      const value = this.#value(column)
      const is: Condition = (row) => (row[column.name] ?? null) === value
      return isNegated ? not(is) : is
    }
    if (this.#accept('not')) return not(this.#conditionOn(column))
    if (this.#accept('in')) {
      this.#expect('(')
      const values = this.#untilClosed(() => this.list(() => this.#value(column)))
      return anyOf(values.map((value) => equals(column, value)))
    }
    if (this.#accept('like')) return this.#like(column, { ignoresCase: false })
    if (this.#accept('ilike')) return this.#like(column, { ignoresCase: true })
    if (this.#accept('@>')) {
      const value = this.#value(column)
      return test(column, value, (cell) => contains(column, cell, value))
    }
    if (this.#accept('<@')) {
      const value = this.#value(column)
      return test(column, value, (cell) => contains(column, value, cell))
    }
    return this.#comparison(column)
  }

  #comparison(column: Column): Condition {
    const operator = this.#tokens[this.#at] ?? ''
    const holds = COMPARISONS.get(operator)
    if (!holds && column.scalar === 'bool') return equals(column, 'true')
    if (!holds) throw this.#unexpected()
    this.#at++
    if (operator === '=' && this.#accept('any')) {
      this.#expect('(')
      const values = this.#untilClosed(() => this.#value({ ...column, array: true }))
      return anyOf(elementsOf(values).map((value) => equals(column, value)))
    }
    const value = this.#value(column)
    return test(column, value, (cell) => holds(compareCells(column, cell, value)))
  }

  #like(column: Column, options: { ignoresCase: boolean }): Condition {
    const text = this.#text()
    const pattern = likePattern(text ?? '', options)
    return test(column, text, (cell) => pattern.test(`${cell}`))
  }

  #column(): Column {
    const token = this.#tokens[this.#at] ?? ''
    const name = token.startsWith('"') ? unquote(token) : token.toLowerCase()
    const column = this.#scope.columns.get(name)
    if (!column) throw this.#unexpected('a declared column')
    this.#at++
    if (this.#accept('::')) this.#expect('text')
    return column
  }

  /** Reads a literal or a parameter as a cell of the column's type. */
  #value(column: Column): Cell {
    const toCell = (text: Cell): Cell => {
      if (Array.isArray(text)) return text.map(toCell)
      const cell = text === null ? null : parseScalarText(column, `${text}`)
      if (cell === undefined) throw new UnreadableSql(`'${text}' is no value of the column ${column.name}`)
      return cell
    }
    const text = this.#text()
    if (text === null || !column.array) return toCell(text)
    if (!/^\{.*\}$/s.test(text)) throw new UnreadableSql(`'${text}' is no array`)
    return toCell(parseArrayText(text))
  }

  #text(): string | null {
    if (this.#accept('null')) return null
    const token = this.#tokens[this.#at] ?? ''
    let text: string | undefined
    if (token.startsWith('$')) text = this.#scope.params[token.slice(1)]
    else if (/^'.*'$/s.test(token)) text = unquote(token)
    else if (/^(-?\d.*|true|false)$/i.test(token)) text = token.toLowerCase()
    if (text === undefined) throw this.#unexpected('a literal, or a parameter that has a value')
    this.#at++
    // The column decides the value's type, so a cast adds nothing.
    if (this.#accept('::')) this.#at++
    return text
  }

  #untilClosed<T>(read: () => T): T {
    const inner = read()
    this.#expect(')')
    return inner
  }

  #accept(word: string): boolean {
    const isNext = this.#tokens[this.#at]?.toLowerCase() === word
    if (isNext) this.#at++
    return isNext
  }

  #expect(word: string): void {
    if (!this.#accept(word)) throw this.#unexpected(word)
  }

  #unexpected(wanted?: string): UnreadableSql {
    const found = this.#tokens[this.#at] ?? 'its end'
    return new UnreadableSql(wanted ? `it has ${found} in the place of ${wanted}` : `it has ${found}`)
  }
}

// Values as Postgres spells and orders them. A cell of the server's is a string, null, or an array of those.

import type { Cell } from '../../bridge/protocol.js'
import type { Column } from '../../schema/table.js'
import { codecs } from '../../schema/values.js'

/** Writes a cell as a shape's log has it. */
export function toPostgresText(cell: Cell): string | null {
  if (!Array.isArray(cell)) return cell === null ? null : `${cell}`
  const writeElement = (element: Cell) => {
    if (element === null) return 'NULL'
    return Array.isArray(element) ? toPostgresText(element) : `"${`${element}`.replace(/["\\]/g, '\\$&')}"`
  }
  return `{${cell.map(writeElement).join(',')}}`
}

/** Reads an array literal, such as `{a,"b c",NULL}`. */
export function parseArrayText(text: string): Cell[] {
  const toJson = (token: string) => {
    if (token === '{') return '['
    if (token === '}') return ']'
    if (token.startsWith('"')) return JSON.stringify(token.slice(1, -1).replace(/\\(.)/gs, '$1'))
    return token.trim() === 'NULL' ? 'null' : JSON.stringify(token.trim())
  }
  return JSON.parse(text.replace(/[{}]|"(?:\\.|[^"\\])*"|[^{}",]+/gs, toJson))
}

/** Orders two cells of a column as Postgres does under COLLATE "C", with NULL last. */
export function compareCells(column: Column, a: Cell, b: Cell): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null)
  if (Array.isArray(a) && Array.isArray(b)) {
    const differences = a.slice(0, b.length).map((element, i) => compareCells(column, element, b[i] ?? null))
    return differences.find((difference) => difference !== 0) ?? a.length - b.length
  }
  return compareScalars(column, `${a}`, `${b}`)
}

function compareScalars({ scalar }: Column, a: string, b: string): number {
  switch (scalar) {
    case 'int2':
    case 'int4':
    case 'int8':
    case 'numeric':
      return compareDecimals(a, b)
    case 'float4':
    case 'float8':
      return compareNumbers(Number(a), Number(b))
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return compareNumbers(yearOf(a), yearOf(b)) || compareBytes(a, b)
    case 'timetz':
      return compareNumbers(secondsInUtc(a), secondsInUtc(b)) || compareBytes(a, b)
    case 'interval':
      return compareNumbers(secondsOfInterval(a), secondsOfInterval(b))
    default: {
      const { normalize } = codecs[scalar]
      return compareBytes(normalize?.(a) ?? a, normalize?.(b) ?? b)
    }
  }
}

function compareBytes(a: string, b: string): number {
  return a === b ? 0 : Buffer.compare(Buffer.from(a), Buffer.from(b))
}

/** NaN equals itself, and follows all other numbers. */
function compareNumbers(a: number, b: number): number {
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b))
  return a === b ? 0 : Math.sign(a - b)
}

const isFiniteDecimal = (text: string) => /\d/.test(text)

function compareDecimals(a: string, b: string): number {
  if (!isFiniteDecimal(a) || !isFiniteDecimal(b)) return compareNumbers(Number(a), Number(b))
  const { x, y } = onOneScale(a, b)
  return Math.sign(Number(x - y))
}

/** Adds exactly. The sum has as many decimals as the longer of the two. */
export function addDecimals(a: string, b: string): string {
  if (!isFiniteDecimal(a) || !isFiniteDecimal(b)) return `${Number(a) + Number(b)}`
  const { x, y, decimals } = onOneScale(a, b)
  const sum = x + y
  const digits = `${sum < 0 ? -sum : sum}`.padStart(decimals + 1, '0')
  const unsigned = decimals > 0 ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits
  return sum < 0 ? `-${unsigned}` : unsigned
}

function onOneScale(a: string, b: string) {
  const decimals = Math.max(...[a, b].map((text) => text.split('.')[1]?.length ?? 0))
  const scale = (text: string) => {
    const [whole, fraction = ''] = text.split('.')
    return BigInt(whole + fraction.padEnd(decimals, '0'))
  }
  return { x: scale(a), y: scale(b), decimals }
}

function yearOf(dateTime: string): number {
  return Number.parseFloat(dateTime.replace('infinity', 'Infinity'))
}

function secondsOfClock(clock: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = clock.split(':').map(Number)
  return hours * 3600 + minutes * 60 + seconds
}

function secondsInUtc(zonedTime: string): number {
  const [clock = '', sign, zone = ''] = zonedTime.split(/([Z+-])/)
  return secondsOfClock(clock) + (sign === '-' ? 1 : -1) * secondsOfClock(zone)
}

const DAY = 86_400
const DATE_UNITS: Record<string, number> = { Y: 360 * DAY, M: 30 * DAY, W: 7 * DAY, D: DAY }
const TIME_UNITS: Record<string, number> = { H: 3600, M: 60, S: 1 }

function secondsOfInterval(interval: string): number {
  if (interval.endsWith('infinity')) return yearOf(interval)
  const total = (text: string, units: Record<string, number>) =>
    [...text.matchAll(/(-?[\d.]+)(\w)/g)].reduce(
      (sum, [, count, unit = '']) => sum + Number(count) * (units[unit] ?? 0),
      0,
    )
  const [date = '', time = ''] = interval.split('T')
  return total(date, DATE_UNITS) + total(time, TIME_UNITS)
}

/** Returns the cell for a literal or a parameter of SQL, or undefined if that is no value of the column's scalar type. */
export function parseScalarText({ scalar }: Column, text: string): string | undefined {
  if (scalar === 'bool') return { t: 'true', true: 'true', f: 'false', false: 'false' }[text.toLowerCase()]
  // Postgres compares an integer with any number.
  if (scalar.startsWith('int') && scalar !== 'interval') return codecs.numeric.encode(text)
  const isNumber = !Number.isNaN(Number(text)) || text === 'NaN'
  if (scalar.startsWith('float')) return isNumber ? codecs[scalar].encode(Number(text)) : undefined
  if (scalar === 'bytea') return text
  return codecs[scalar].encode(text)
}

// Values as short text.

import { isBytes } from '../../base/check.js'
import type { Cell, FilterSpec, QuerySpec } from '../../bridge/protocol.js'

const MAX_TEXT = 400

export const clip = (text: string, most = MAX_TEXT) => (text.length > most ? `${text.slice(0, most)}…` : text)

export const countText = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`

export function bytesText(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}

const UNITS = [
  ['day', 24 * 3600_000],
  ['hour', 3600_000],
  ['minute', 60_000],
] as const

/** In the largest unit that fits. */
export function durationText(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ['second', 1000]
  return countText(Math.max(0, Math.floor(ms / size)), unit)
}

export function timeText(time: Date | number): string {
  const digits = { hour: '2-digit', minute: '2-digit', second: '2-digit', fractionalSecondDigits: 3 } as const
  return new Date(time).toLocaleTimeString('en-GB', digits)
}

export function valueText(value: unknown): string {
  if (typeof value !== 'object') return clip(String(value))
  if (isBytes(value)) {
    const bytes = Array.from(value.subarray(0, MAX_TEXT), (byte) => byte.toString(16).padStart(2, '0'))
    return clip(`\\x${bytes.join('')}`)
  }
  const replacer = (_: string, part: unknown) =>
    typeof part === 'bigint' || isBytes(part) ? valueText(part) : part
  return clip(JSON.stringify(value, replacer))
}

const SIGNS: Record<string, string> = { eq: '=', ne: '≠', gt: '>', gte: '≥', lt: '<', lte: '≤' }

function filterText({ op, args, column, values = [], test = 0 }: FilterSpec, nested = false): string {
  const literal = (cell: Cell) => clip(JSON.stringify(cell), 60)
  if (op === 'some') return `has test ${test + 1}`
  if (op === 'null') return `${column} is null`
  if (op === 'in' || op === 'notIn') return `${column} ${op} (${clip(values.map(literal).join(', '), 120)})`
  if (!args) return `${column} ${SIGNS[op] ?? op} ${values.map(literal).join() || '?'}`
  // An empty AND matches every row, and an empty OR none.
  if (args.length === 0) return op === 'and' ? 'true' : 'false'
  const text = args.map((arg) => filterText(arg, nested || args.length > 1)).join(` ${op} `)
  if (op === 'not') return `not (${text})`
  return nested && args.length > 1 ? `(${text})` : text
}

export function queryText({ where, orderBy = [], limit, after, before }: QuerySpec, search = ''): string {
  const order = orderBy.map(({ column, descending }) => (descending ? `${column} desc` : column))
  const clauses = [
    search && `search ${clip(JSON.stringify(search))}`,
    where?.args?.length && `where ${clip(filterText(where))}`,
    order.length && `order by ${order.join(', ')}`,
    after && `after ${valueText(after)}`,
    before && `before ${valueText(before)}`,
    limit !== undefined && `limit ${limit}`,
  ]
  return clauses.filter(Boolean).join('\n') || 'all rows'
}

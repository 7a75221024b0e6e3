// JavaScript values to cells and back. A cell has its value's stored form, so that the page can
// compare and return keys as rows will have them. Go checks and orders the cells (internal/table).

import { show, TabstepError } from '../api/errors.js'
import type { Cell } from '../bridge/protocol.js'
import { type MomentType, postgresZonedTime, storedMoment, storedTime, storedZonedTime } from './datetimes.js'
import { shortestDecimal, storedDecimal, storedFloat4 } from './decimals.js'
import { json } from './json.js'
import type { ScalarType } from './types.js'

export interface Kind {
  /** What a value must be, for messages. */
  expects: string
  /** Returns undefined for a value that is not of the kind. */
  encode(value: unknown): string | undefined
  /** Names a value that is not, if it can say more than `show`. */
  describe?(value: unknown): string
  decode?(cell: string): unknown
  /** Where equal values can have several stored forms, returns one for them all. */
  unify?(cell: string): string | undefined
}

function spelt(expects: string, stored: (text: string) => string | undefined): Kind {
  return { expects, encode: (value) => (typeof value === 'string' ? stored(value) : undefined) }
}

function integer(bits: number): Kind {
  const limit = 2 ** (bits - 1)
  return {
    expects: `a whole number of at most ${bits} bits`,
    encode: (v) =>
      typeof v === 'number' && Number.isInteger(v) && v >= -limit && v < limit ? `${v}` : undefined,
    decode: Number,
  }
}

const int8: Kind = {
  expects: 'a bigint of at most 64 bits',
  encode(v) {
    if (typeof v !== 'bigint' && !Number.isSafeInteger(v) && !(typeof v === 'string' && /^[+-]?\d+$/.test(v)))
      return
    const n = BigInt(v as bigint | number | string)
    return BigInt.asIntN(64, n) === n ? `${n}` : undefined
  },
  decode: BigInt,
}

const float: Kind = {
  expects: 'a number',
  encode: (v) => (typeof v !== 'number' ? undefined : Object.is(v, -0) ? '-0' : `${v}`),
  decode: Number,
  unify: (cell) => `${Number(cell)}`,
}

const float4: Kind = {
  ...float,
  expects: 'a number that fits 32 bits',
  encode: (v) => (typeof v === 'number' ? float.encode(storedFloat4(v)) : undefined),
}

const numeric: Kind = {
  expects: 'a decimal such as "10.50"',
  encode: (v) => (['string', 'number', 'bigint'].includes(typeof v) ? storedDecimal(`${v}`) : undefined),
  unify: shortestDecimal,
}

// Half of a surrogate pair has no UTF-8 form, and would be stored as another character.
const text: Kind = {
  expects: 'a string of whole Unicode characters',
  encode: (v) => (typeof v === 'string' && !/\p{Surrogate}/u.test(v) ? v : undefined),
}

const bytea: Kind = {
  expects: 'a Uint8Array',
  encode: (v) =>
    v instanceof Uint8Array
      ? `\\x${Array.from(v, (byte) => byte.toString(16).padStart(2, '0')).join('')}`
      : undefined,
  decode: (cell) =>
    Uint8Array.from({ length: cell.length / 2 - 1 }, (_, i) =>
      Number.parseInt(cell.slice(2 * i + 2, 2 * i + 4), 16),
    ),
}

const UUID = /^[\da-f]{32}$|^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i

function storedUuid(given: string): string | undefined {
  const bare = given.startsWith('{') && given.endsWith('}') ? given.slice(1, -1) : given
  if (!UUID.test(bare)) return undefined
  const lower = bare.toLowerCase()
  return lower.includes('-') ? lower : lower.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
}

function moment(type: MomentType, expects: string): Kind {
  return { expects: `a Date or ${expects}`, encode: (value) => storedMoment(value, type) }
}

const COUNT = String.raw`-?\d{1,15}`
const DAYS = `(${COUNT}Y)?(${COUNT}M)?(${COUNT}W)?(${COUNT}D)?`
const HOURS = String.raw`(${COUNT}H)?(${COUNT}M)?(${COUNT}(\.\d+)?S)?`
const INTERVAL = new RegExp(`^(-?infinity|P(?!$)${DAYS}(T(?!$)${HOURS})?)$`)

export const kinds: Record<ScalarType, Kind> = {
  bool: {
    expects: 'true or false',
    encode: (v) => (typeof v === 'boolean' ? `${v}` : undefined),
    decode: (cell) => cell === 'true',
  },
  int2: integer(16),
  int4: integer(32),
  int8,
  float4,
  float8: float,
  numeric,
  text,
  varchar: text,
  bpchar: { ...text, unify: (cell) => cell.replace(/ +$/, '') },
  uuid: spelt('a uuid', storedUuid),
  json,
  jsonb: json,
  bytea,
  date: moment('date', 'a string such as "2026-03-04"'),
  timestamp: moment('timestamp', 'a string such as "2026-03-04T05:06:07"'),
  timestamptz: moment('timestamptz', 'a string with a zone, such as "2026-03-04T05:06:07Z"'),
  time: spelt('a string such as "05:06:07"', storedTime),
  timetz: { ...spelt('a string such as "05:06:07+02"', storedZonedTime), unify: postgresZonedTime },
  interval: spelt('an ISO 8601 duration such as "P1DT2H"', (given) =>
    INTERVAL.test(given) ? given : undefined,
  ),
}

/** Names a value that a kind refuses. */
export function nameRefused(kind: Kind, value: unknown): string {
  return kind.describe?.(value) ?? show(value)
}

/** Whether two cells from `encode` stand for equal values. */
export function areEqual(kind: Kind, a: Cell, b: Cell): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((element, i) => areEqual(kind, element, b[i] ?? null))
  }
  if (kind.unify && typeof a === 'string' && typeof b === 'string') return kind.unify(a) === kind.unify(b)
  return a === b
}

/** Strings are the only cells that can stand for something else. */
export function decode(kind: Kind, cell: Cell): unknown {
  if (!kind.decode) return cell
  if (Array.isArray(cell)) return cell.map((element) => decode(kind, element))
  return typeof cell === 'string' ? kind.decode(cell) : cell
}

/** A transaction id of 32 or 64 bits, as its low 32, which is all that a log gives. */
export function toTxid(txid: unknown): number {
  const text = int8.encode(txid)
  if (!text || text.startsWith('-')) {
    throw new TabstepError(
      'invalid-value',
      `a txid is a whole number, or its digits as a string, not ${show(txid)}`,
    )
  }
  return Number(BigInt.asUintN(32, BigInt(text)))
}

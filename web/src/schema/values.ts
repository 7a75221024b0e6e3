// JavaScript values to cells and back. A cell has its value's stored form, so that the page can
// compare and return keys as rows will have them. Go checks and orders the cells (internal/table).

import { isBytes } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Cell } from '../bridge/protocol.js'
import {
  type DateTimeType,
  postgresZonedTime,
  storedDateTime,
  storedTime,
  storedZonedTime,
} from './datetimes.js'
import { shortestDecimal, storedDecimal, storedFloat4 } from './decimals.js'
import { json } from './json.js'
import type { ScalarType } from './types.js'

/** Turns the values of one Postgres type into cells and back. */
export interface Codec {
  /** What a value must be, for messages. */
  expects: string
  /** Returns undefined for a value that is not of the type. */
  encode(value: unknown): string | undefined
  /** Names a value that `encode` refuses, if it can say more than `showValue` does. */
  describe?(value: unknown): string
  /** Without it, the cell itself is the value. */
  decode?(cell: string): unknown
  /** Where equal values can have several stored forms, returns one for them all. */
  normalize?(cell: string): string | undefined
}

/** A codec for a type that is given as a string. `stored` returns its stored form, or undefined if it is invalid. */
function textCodec(expects: string, stored: (text: string) => string | undefined): Codec {
  return { expects, encode: (value) => (typeof value === 'string' ? stored(value) : undefined) }
}

function integerCodec(bits: number): Codec {
  const limit = 2 ** (bits - 1)
  return {
    expects: `a whole number of at most ${bits} bits`,
    encode(value) {
      if (typeof value !== 'number' || !Number.isInteger(value)) return undefined
      return value >= -limit && value < limit ? `${value}` : undefined
    },
    decode: Number,
  }
}

const int8: Codec = {
  expects: 'a bigint of at most 64 bits',
  encode(value) {
    const isDigits = typeof value === 'string' && /^[+-]?\d+$/.test(value)
    const isWhole = typeof value === 'bigint' || Number.isSafeInteger(value) || isDigits
    if (!isWhole) return undefined
    const n = BigInt(value as bigint | number | string)
    return BigInt.asIntN(64, n) === n ? `${n}` : undefined
  },
  decode: BigInt,
}

const float: Codec = {
  expects: 'a number',
  encode(value) {
    if (typeof value !== 'number') return undefined
    return Object.is(value, -0) ? '-0' : `${value}`
  },
  decode: Number,
  normalize: (cell) => `${Number(cell)}`,
}

const float4: Codec = {
  ...float,
  expects: 'a number that fits 32 bits',
  encode: (value) => (typeof value === 'number' ? float.encode(storedFloat4(value)) : undefined),
}

const numeric: Codec = {
  expects: 'a decimal such as "10.50"',
  encode: (value) =>
    ['string', 'number', 'bigint'].includes(typeof value) ? storedDecimal(`${value}`) : undefined,
  normalize: shortestDecimal,
}

// Half of a surrogate pair has no UTF-8 form, and would be stored as another character.
const text: Codec = {
  expects: 'a string of whole Unicode characters',
  encode: (value) => (typeof value === 'string' && !/\p{Surrogate}/u.test(value) ? value : undefined),
}

const HEX_DIGITS = new TextEncoder().encode('0123456789abcdef')

// A value may be a file of megabytes, so no string is made for each byte.
const bytea: Codec = {
  expects: 'a Uint8Array',
  encode(value) {
    if (!isBytes(value)) return undefined
    const digits = new Uint8Array(2 * value.length)
    value.forEach((byte, i) => {
      digits[2 * i] = HEX_DIGITS[byte >> 4] as number
      digits[2 * i + 1] = HEX_DIGITS[byte & 15] as number
    })
    return `\\x${new TextDecoder().decode(digits)}`
  },
  decode(cell) {
    const hex = cell.slice('\\x'.length)
    const digitAt = (i: number) => Number.parseInt(hex.charAt(i), 16)
    return new Uint8Array(hex.length / 2).map((_, i) => 16 * digitAt(2 * i) + digitAt(2 * i + 1))
  },
}

const UUID = /^[\da-f]{32}$|^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i

function storedUuid(given: string): string | undefined {
  const bare = given.startsWith('{') && given.endsWith('}') ? given.slice(1, -1) : given
  if (!UUID.test(bare)) return undefined
  const lower = bare.toLowerCase()
  return lower.includes('-') ? lower : lower.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
}

function dateTimeCodec(type: DateTimeType, expects: string): Codec {
  return { expects: `a Date or ${expects}`, encode: (value) => storedDateTime(value, type) }
}

const COUNT = String.raw`-?\d{1,15}`
const DAYS = `(${COUNT}Y)?(${COUNT}M)?(${COUNT}W)?(${COUNT}D)?`
const HOURS = String.raw`(${COUNT}H)?(${COUNT}M)?(${COUNT}(\.\d+)?S)?`
const INTERVAL = new RegExp(`^(-?infinity|P(?!$)${DAYS}(T(?!$)${HOURS})?)$`)

export const codecs: Record<ScalarType, Codec> = {
  bool: {
    expects: 'true or false',
    encode: (value) => (typeof value === 'boolean' ? `${value}` : undefined),
    decode: (cell) => cell === 'true',
  },
  int2: integerCodec(16),
  int4: integerCodec(32),
  int8,
  float4,
  float8: float,
  numeric,
  text,
  varchar: text,
  bpchar: { ...text, normalize: (cell) => cell.replace(/ +$/, '') },
  uuid: textCodec('a uuid', storedUuid),
  json,
  jsonb: json,
  bytea,
  date: dateTimeCodec('date', 'a string such as "2026-03-04"'),
  timestamp: dateTimeCodec('timestamp', 'a string such as "2026-03-04T05:06:07"'),
  timestamptz: dateTimeCodec('timestamptz', 'a string with a zone, such as "2026-03-04T05:06:07Z"'),
  time: textCodec('a string such as "05:06:07"', storedTime),
  timetz: { ...textCodec('a string such as "05:06:07+02"', storedZonedTime), normalize: postgresZonedTime },
  interval: textCodec('an ISO 8601 duration such as "P1DT2H"', (given) =>
    INTERVAL.test(given) ? given : undefined,
  ),
}

/** Names a value that a codec refuses. */
export function describeRefused(codec: Codec, value: unknown): string {
  return codec.describe?.(value) ?? showValue(value)
}

/** Whether two cells from `encode` stand for equal values. */
export function areEqual(codec: Codec, a: Cell, b: Cell): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((element, i) => areEqual(codec, element, b[i] ?? null))
  }
  if (codec.normalize && typeof a === 'string' && typeof b === 'string')
    return codec.normalize(a) === codec.normalize(b)
  return a === b
}

/** Turns a decoded value into JSON that is the same for equal values. */
export function toComparable(codec: Codec, value: unknown): Cell {
  if (value === null) return null
  if (Array.isArray(value)) return value.map((element) => toComparable(codec, element))
  return codec.normalize?.(`${value}`) ?? `${value}`
}

/** Decodes a cell, or each element of an array. Only strings need it: any other cell is its own value. */
export function decode(codec: Codec, cell: Cell): unknown {
  if (!codec.decode) return cell
  if (Array.isArray(cell)) return cell.map((element) => decode(codec, element))
  return typeof cell === 'string' ? codec.decode(cell) : cell
}

/** Returns the low 32 bits of a transaction id of 32 or 64 bits. A source's log gives no more than those. */
export function toTxid(txid: unknown): number {
  const text = int8.encode(txid)
  if (!text || text.startsWith('-')) {
    throw new TabstepError(
      'invalid-value',
      `a txid is a whole number, or its digits as a string, not ${showValue(txid)}`,
    )
  }
  return Number(BigInt.asUintN(32, BigInt(text)))
}

// JavaScript values to cells and back. Go parses and orders the cells (internal/table).

import { show, TabstepError } from './errors.js'
import type { Cell } from './protocol.js'
import type { ScalarType } from './types.js'

interface Kind {
  /** What a value must be, for messages. */
  expects: string
  /** Returns undefined for a value that is not of the kind. */
  encode(value: unknown): string | undefined
  decode?(cell: string): unknown
}

function matching(expects: string, pattern: RegExp, toText: (value: unknown) => unknown = (v) => v): Kind {
  return {
    expects,
    encode(value) {
      const text = toText(value)
      return typeof text === 'string' && pattern.test(text) ? text : undefined
    },
  }
}

function integer(bits: number): Kind {
  const limit = 2 ** (bits - 1)
  return {
    expects: `a whole number of at most ${bits} bits`,
    encode: (v) =>
      typeof v === 'number' && Number.isInteger(v) && v >= -limit && v < limit ? `${v}` : undefined,
  }
}

const int8: Kind = {
  expects: 'a bigint of at most 64 bits',
  encode(v) {
    if (typeof v !== 'bigint' && !Number.isSafeInteger(v) && !(typeof v === 'string' && /^-?\d+$/.test(v)))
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
}

// Half of a surrogate pair has no UTF-8 form, and would be stored as another character.
const text: Kind = {
  expects: 'a string of whole Unicode characters',
  encode: (v) => (typeof v === 'string' && !/\p{Surrogate}/u.test(v) ? v : undefined),
}

export const json: Kind = {
  expects: 'a value that JSON can hold',
  encode(value) {
    try {
      return JSON.stringify(value)
    } catch {
      return undefined
    }
  },
  decode: JSON.parse,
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

const day = String.raw`[+-]?\d{4,7}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`
const clock = String.raw`([01]\d|2[0-4]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?`
const zone = String.raw`(Z|[+-]\d\d(:\d\d){0,2})`

function moment(expects: string, time: string): Kind {
  const pattern = new RegExp(`^(-?infinity|${day}([T ]${time})?( BC)?)$`)
  return matching(`a Date or ${expects}`, pattern, (v) => (v instanceof Date ? v.toJSON() : v))
}

export const kinds: Record<ScalarType, Kind> = {
  bool: { expects: 'true or false', encode: (v) => (typeof v === 'boolean' ? `${v}` : undefined) },
  int2: integer(16),
  int4: integer(32),
  int8,
  float4: float,
  float8: float,
  numeric: matching('a decimal such as "10.50"', /^(-?\d+(\.\d+)?|-?Infinity|NaN)$/, (v) =>
    typeof v === 'number' || typeof v === 'bigint' ? `${v}` : v,
  ),
  text,
  varchar: text,
  bpchar: text,
  uuid: matching('a uuid', /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i),
  json,
  jsonb: json,
  bytea,
  date: moment('a string such as "2026-03-04"', `${clock}${zone}?`),
  timestamp: moment('a string such as "2026-03-04T05:06:07"', `${clock}${zone}?`),
  timestamptz: moment('a string with a zone, such as "2026-03-04T05:06:07Z"', `${clock}${zone}`),
  time: matching('a string such as "05:06:07"', new RegExp(`^${clock}$`)),
  timetz: matching('a string such as "05:06:07+02"', new RegExp(`^${clock}${zone}$`)),
  interval: matching('an ISO 8601 duration such as "P1DT2H"', /^(-?infinity|P[-\d.YMWDTHS]+)$/),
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

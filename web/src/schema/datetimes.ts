// Dates and times in their stored form. internal/table reads the same spellings, and its
// testdata/spellings.json is run through both, so that they agree.

import { showValue, TabstepError } from '../base/errors.js'

export type DateTimeType = 'date' | 'timestamp' | 'timestamptz'

// Times are counted in microseconds, as in Postgres.
const SECOND = 1_000_000
const MINUTE = 60 * SECOND
const HOUR = 60 * MINUTE
const DAY = 24 * HOUR

/** Postgres's range. Year 0 is 1 BC, as in ISO 8601. */
const FIRST_YEAR = -4713
const LAST_YEAR = 5_874_897

const CLOCK = String.raw`(?<clock>\d\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)`
const ZONE = String.raw`(?<zone> ?(?:Z|z|UTC|GMT|[+-]\d\d(?:[0-5]\d|(?::[0-5]\d){0,2})))`
const DATE = String.raw`(?<year>[+-]?\d{4,7})-(?<month>\d\d)-(?<day>\d\d)`

const DATE_TIME = new RegExp(`^${DATE}(?:[Tt ]${CLOCK}${ZONE}?)?(?<era> BC)?$`)
const TIME = new RegExp(`^${CLOCK}$`)
const ZONED_TIME = new RegExp(`^${CLOCK}${ZONE}$`)

/** The spellings of a `timetz` that are stored as they are. */
const PLAIN_ZONED_TIME = /^[\d:]+(\.\d{1,6})?(Z|[+-]\d\d(:\d\d)*)$/

function pad(n: number, width: number): string {
  return `${n}`.padStart(width, '0')
}

/** Rounds a half to the even neighbour, as Postgres does with fractions of a microsecond. */
function roundToEven(n: number): number {
  const rounded = Math.round(n)
  return rounded - n === 0.5 ? rounded - (rounded % 2) : rounded
}

/** Returns the time since midnight, or undefined if that is over a day. */
function readClock(clock: string): number | undefined {
  const [whole = '', fraction = '0'] = clock.split('.')
  const [hours = 0, minutes = 0, seconds = 0] = whole.split(':').map(Number)
  const micros = roundToEven(Number(`0.${fraction}`) * SECOND)
  const time = hours * HOUR + minutes * MINUTE + seconds * SECOND + micros
  return time <= DAY ? time : undefined
}

/** Returns the offset east of UTC, or undefined if no place has it. */
function readZone(zone: string): number | undefined {
  const [hours = 0, minutes = 0, seconds = 0] = (zone.match(/\d\d/g) ?? []).map(Number)
  const offset = hours * HOUR + minutes * MINUTE + seconds * SECOND
  if (hours >= 16) return undefined
  return zone.includes('-') ? -offset : offset
}

function writeClock(time: number): string {
  const fields = [time / HOUR, (time / MINUTE) % 60, (time / SECOND) % 60]
  return `${fields.map((field) => pad(Math.floor(field), 2)).join(':')}.${pad(time % SECOND, 6)}`
}

function writeShortClock(time: number): string {
  return writeClock(time).replace(/\.?0*$/, '')
}

function writeYear(year: number): string {
  if (year < 0) return `-${pad(-year, 6)}`
  return year > 9999 ? `+${pad(year, 6)}` : pad(year, 4)
}

/** Writes the date that lies some days after another, or returns undefined if either does not exist. */
function writeDate(year: number, month: number, day: number, daysLater: number): string | undefined {
  // The calendar repeats every 400 years, and a Date holds fewer years than Postgres does.
  const equivalentYear = 2000 + (year % 400)
  const date = new Date(Date.UTC(equivalentYear, month - 1, day))
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) return undefined
  date.setUTCDate(day + daysLater)
  const finalYear = year + date.getUTCFullYear() - equivalentYear
  if (finalYear < FIRST_YEAR || finalYear > LAST_YEAR) return undefined
  return `${writeYear(finalYear)}-${pad(date.getUTCMonth() + 1, 2)}-${pad(date.getUTCDate(), 2)}`
}

/**
 * Returns the stored form of a Date or a string. A `timestamptz` with a time must name its zone,
 * since guessing one would shift it silently. The other types ignore a zone, as Postgres does.
 */
export function storedDateTime(value: unknown, type: DateTimeType): string | undefined {
  const text = value instanceof Date ? value.toJSON() : value
  if (text === 'infinity' || text === '-infinity') return text
  const parts = typeof text === 'string' ? DATE_TIME.exec(text)?.groups : undefined
  if (!parts) return undefined
  const lacksZone = type === 'timestamptz' && parts.clock && !parts.zone
  if (lacksZone) return undefined
  const year = Number(parts.year)
  const clock = readClock(parts.clock ?? '00:00')
  const zone = readZone(parts.zone ?? 'Z')
  if (clock === undefined || zone === undefined) return undefined
  const isBc = parts.era !== undefined
  if (isBc && year <= 0) return undefined

  // The time since the date's midnight. A zone can move it into the day before or the day after.
  const time = { date: 0, timestamp: clock, timestamptz: clock - zone }[type]
  const days = Math.floor(time / DAY)
  const isoYear = isBc ? 1 - year : year
  const date = writeDate(isoYear, Number(parts.month), Number(parts.day), days)
  if (!date || type === 'date') return date
  return `${date}T${writeClock(time - days * DAY)}${type === 'timestamptz' ? 'Z' : ''}`
}

export function storedTime(text: string): string | undefined {
  const time = TIME.test(text) ? readClock(text) : undefined
  return time === undefined ? undefined : writeShortClock(time)
}

/** Writes a `timetz` as Postgres does. */
export function postgresZonedTime(text: string): string | undefined {
  const parts = ZONED_TIME.exec(text)?.groups
  const time = parts && readClock(`${parts.clock}`)
  const zone = parts && readZone(`${parts.zone}`)
  if (time === undefined || zone === undefined) return undefined
  const offset = writeShortClock(Math.abs(zone)).replace(/(:00)+$/, '')
  return `${writeShortClock(time)}${zone < 0 ? '-' : '+'}${offset}`
}

export function storedZonedTime(text: string): string | undefined {
  const postgresForm = postgresZonedTime(text)
  if (!postgresForm) return undefined
  return PLAIN_ZONED_TIME.test(text) ? text : postgresForm
}

/**
 * Writes a moment as rows have it, for comparing with them in SQL or in TanStack DB. There they are
 * compared as text, so `toISOString()`, which has three decimals where rows have six, gives wrong answers.
 */
export function toTimestamp(moment: Date | string, type: DateTimeType = 'timestamptz'): string {
  if (!['date', 'timestamp', 'timestamptz'].includes(type)) {
    const message = `toTimestamp() writes a 'timestamptz', a 'timestamp' or a 'date', not ${showValue(type)}`
    throw new TabstepError('invalid-value', message)
  }
  const stored = storedDateTime(moment, type)
  if (stored) return stored
  const message = `toTimestamp() takes a Date, or a string such as "2026-03-04T05:06:07Z", not ${showValue(moment)}`
  throw new TabstepError('invalid-value', message)
}

// Dates and timestamps, which TanStack DB compares as the strings that they are.

import type { Column } from '../../schema/table.js'
import type { Filter } from './types.js'

/**
 * For each type: how much of an ISO 8601 string it keeps, its suffix, and the least step between two
 * values in microseconds.
 */
const FORMATS: Record<string, { length: number; zone: string; step: bigint }> = {
  date: { length: 10, zone: '', step: 86_400_000_000n },
  timestamp: { length: 26, zone: '', step: 1n },
  timestamptz: { length: 26, zone: 'Z', step: 1n },
}

const YEAR_0 = Date.parse('0000-01-01T00:00Z')
const MICROS_IN_10000_YEARS = BigInt(Date.parse('+010000-01-01T00:00Z') - YEAR_0) * 1000n

export function isDateTime(column: Column): boolean {
  return !column.array && column.scalar in FORMATS
}

/** The values of a column from year 0 to 9999, in order. Only these sort alike as strings and as times. */
function orderedValues(column: Column) {
  const { length, zone, step } = FORMATS[column.scalar] as (typeof FORMATS)[string]
  return {
    count: MICROS_IN_10000_YEARS / step,
    at(index: bigint): string {
      const micros = index * step
      const millis = new Date(YEAR_0 + Number(micros / 1000n)).toISOString().slice(0, -1)
      return (millis + `${micros % 1000n}`.padStart(3, '0')).slice(0, length) + zone
    },
  }
}

/** Finds by bisection the first of `orderedValues` that passes `test`. All later ones must pass it too. */
export function firstDateTime(column: Column, test: (value: string) => boolean): string | undefined {
  const { count, at } = orderedValues(column)
  let low = 0n
  let high = count
  while (low < high) {
    const middle = (low + high) / 2n
    if (test(at(middle))) high = middle
    else low = middle + 1n
  }
  return low < count ? at(low) : undefined
}

/** Matches the years after 9999. Their `+` makes them the least of strings, though they are late times. */
export function farFuture(column: Column): Filter {
  const { count, at } = orderedValues(column)
  return { [column.name]: { gt: at(count - 1n), lt: 'infinity' } }
}

// Dates and timestamps, which TanStack DB compares as the strings that they are.

import type { Column } from '../../schema/table.js'
import type { Filter } from './types.js'

/** How each type writes the microseconds from 1970, and the least step between two values. */
const forms: Record<string, { length: number; zone: string; step: bigint }> = {
  date: { length: 10, zone: '', step: 86_400_000_000n },
  timestamp: { length: 26, zone: '', step: 1n },
  timestamptz: { length: 26, zone: 'Z', step: 1n },
}

const YEAR_0 = Date.parse('0000-01-01T00:00Z')
const SPAN = BigInt(Date.parse('+010000-01-01T00:00Z') - YEAR_0) * 1000n

export function isMoment(column: Column): boolean {
  return !column.array && column.scalar in forms
}

/** The values of a column from year 0 to 9999, in order. Only these sort alike as strings and as moments. */
function values(column: Column) {
  const { length, zone, step } = forms[column.scalar] as (typeof forms)[string]
  return {
    count: SPAN / step,
    at(index: bigint): string {
      const micros = index * step
      const millis = new Date(YEAR_0 + Number(micros / 1000n)).toISOString().slice(0, -1)
      return (millis + `${micros % 1000n}`.padStart(3, '0')).slice(0, length) + zone
    },
  }
}

/** The first of those values that passes `test`, which all later ones must pass too. */
export function firstMoment(column: Column, test: (value: string) => boolean): string | undefined {
  const { count, at } = values(column)
  let [low, high] = [0n, count]
  while (low < high) {
    const middle = (low + high) / 2n
    if (test(at(middle))) high = middle
    else low = middle + 1n
  }
  return low < count ? at(low) : undefined
}

/** Matches the years after 9999. Their `+` makes them the least of strings, though they are late moments. */
export function farFuture(column: Column): Filter {
  const { count, at } = values(column)
  return { [column.name]: { gt: at(count - 1n), lt: 'infinity' } }
}

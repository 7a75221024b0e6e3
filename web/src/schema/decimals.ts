// Decimals in their stored form. internal/table/number.go is the other side.

/** The spellings that are stored as they are. Trailing zeros stay, since Postgres keeps 10.50 apart from 10.5. */
const PLAIN = /^(-?\d+(\.\d+)?|-?Infinity|NaN)$/

/**
 * The other spellings that Postgres accepts: with a plus sign, an exponent, or digits on only one side of
 * the point.
 */
const LOOSE = /^(?<sign>[+-]?)(?=\.?\d)(?<whole>\d*)(\.(?<fraction>\d*))?([eE](?<exponent>[+-]?\d{1,3}))?$/

/** Returns the stored form of a `numeric`. A spelling such as `1e-7` or `.5` becomes what Postgres makes of it. */
export function storedDecimal(text: string): string | undefined {
  if (PLAIN.test(text)) return text
  const parts = LOOSE.exec(text)?.groups
  if (!parts) return undefined
  const { sign, whole = '', fraction = '', exponent = '0' } = parts
  // How many digits follow the point. If it is negative, so many zeros must be added before the point.
  const scale = fraction.length - Number(exponent)
  const addedZeros = '0'.repeat(Math.max(0, -scale))
  const significant = (whole + fraction + addedZeros).replace(/^0+/, '')
  const decimals = Math.max(0, scale)
  const digits = significant.padStart(decimals + 1, '0')
  const point = digits.length - decimals
  const unsigned = decimals > 0 ? `${digits.slice(0, point)}.${digits.slice(point)}` : digits
  const isZero = significant === ''
  return sign === '-' && !isZero ? `-${unsigned}` : unsigned
}

/** Writes a stored decimal without the zeros that add no value, so that equal ones look alike. */
export function shortestDecimal(stored: string): string {
  const trimmed = stored.replace(/^(-?)0+(?=\d)/, '$1')
  const short = trimmed.includes('.') ? trimmed.replace(/\.?0*$/, '') : trimmed
  return short === '-0' ? '0' : short
}

/** Rounds to a `float4`, and returns the shortest decimal for that. Beyond its range, returns undefined. */
export function storedFloat4(value: number): number | undefined {
  const rounded = Math.fround(value)
  const overflows = Number.isFinite(value) && !Number.isFinite(rounded)
  if (overflows) return undefined
  if (!Number.isFinite(rounded) || rounded === 0) return rounded
  for (let digits = 1; ; digits++) {
    const short = Number(rounded.toPrecision(digits))
    if (Math.fround(short) === rounded) return short
  }
}

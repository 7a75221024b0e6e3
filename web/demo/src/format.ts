import { type Issue, NO_NUMBER } from './schema.js'

const MINUTE = 60_000
const UNITS = [
  ['y', 365 * 24 * 60 * MINUTE],
  ['mo', 30 * 24 * 60 * MINUTE],
  ['d', 24 * 60 * MINUTE],
  ['h', 60 * MINUTE],
  ['m', MINUTE],
] as const

const moments = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'short' })

export function ago(timestamp: string): string {
  const age = Date.now() - Date.parse(timestamp)
  const unit = UNITS.find(([, length]) => age >= length)
  return unit ? `${Math.floor(age / unit[1])}${unit[0]} ago` : 'just now'
}

export function moment(at: string | Date): string {
  return moments.format(new Date(at))
}

export function count(n: number): string {
  return n.toLocaleString('en')
}

export function counted(n: number, noun: string): string {
  return `${count(n)} ${noun}${n === 1 ? '' : 's'}`
}

/** The handle is missing for a user who has not been synced yet. */
export function mention(handle: string | undefined): string {
  return handle === undefined ? 'someone' : `@${handle}`
}

/** It is undefined until the server has numbered the issue. */
export function issueNumber({ number }: Pick<Issue, 'number'>): string | undefined {
  return number === NO_NUMBER ? undefined : `#${number}`
}

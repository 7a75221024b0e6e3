// What a run is asked to do. docs/reference/performance.md describes the settings.

import { FIELD, MOST_COMPARED, NAMES, type Name } from './field.js'

const USUAL = [
  'download',
  'sync',
  'start',
  'visits',
  'tab',
  'memory',
  'change',
  'write',
  'burst',
  'handover',
  'requests',
  'busy-write',
  'views',
  'related',
  'partitions',
  'uploads',
  'cliffs',
] as const

/** The parts of `cliffs`, which can also be asked for alone. */
export const CLIFF_PARTS = ['cliffs-sync', 'cliffs-search', 'cliffs-many', 'cliffs-large'] as const

export type Measurement = (typeof USUAL)[number] | (typeof CLIFF_PARTS)[number] | 'search'

const given = (setting: string) => process.env[setting]?.split(/[,\s]+/).filter(Boolean) ?? []

function choices<T extends string>(setting: string, all: readonly T[], usual = all): readonly T[] {
  const unknown = given(setting).find((word) => !all.includes(word as T))
  if (unknown) throw new Error(`${setting} has "${unknown}"; choose from ${all.join(', ')}`)
  return given(setting).length > 0 ? all.filter((word) => given(setting).includes(word)) : usual
}

function numbers(setting: string, least: number): number[] {
  const bad = given(setting).find((word) => !/^\d+$/.test(word) || Number(word) < least)
  if (bad) throw new Error(`${setting} has "${bad}"; give whole numbers of ${least} or more, such as 1000`)
  return [...new Set(given(setting).map(Number))].sort((a, b) => a - b)
}

const only = choices<Measurement>('ONLY', [...USUAL, ...CLIFF_PARTS, 'search'], USUAL)
const [SAMPLES] = numbers('SAMPLES', 1)

export const CONTENDERS = choices('CONTENDERS', NAMES)

// Fewer issues would not have 50 open ones.
export const SIZES = given('ROWS').length > 0 ? numbers('ROWS', 1000) : [1_000, 10_000, 100_000, 1_000_000]

/** The size at which everything is measured. The others have only the first sync, the start and the second tab. */
export const MAIN = SIZES.findLast((rows) => rows <= MOST_COMPARED) ?? Math.min(...SIZES)

export const wanted = (...measurements: Measurement[]) => measurements.some((name) => only.includes(name))

/** The numbers of the rounds, from 0. */
export const rounds = (usual: number) => Array.from({ length: SAMPLES ?? usual }, (_, round) => round)

/** Who is measured at a size. Unless they were asked for by name, the other modes appear only at the main one. */
export function entrants(rows: number): Name[] {
  const everyMode = rows === MAIN || given('CONTENDERS').length > 0
  return CONTENDERS.filter((name) => {
    const { app, mode } = FIELD[name]
    return (
      (rows <= MOST_COMPARED || app === 'tabstep' || app === 'indexeddb') && (everyMode || mode === 'eager')
    )
  })
}

/** Each round begins with the next in line, so that nobody always follows the same rival. */
export function inTurn<T>(line: readonly T[], round: number): T[] {
  const first = round % line.length
  return [...line.slice(first), ...line.slice(0, first)]
}

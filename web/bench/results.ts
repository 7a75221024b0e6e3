// A run's raw samples, as they are saved.

import type { Name } from './field.js'
import type { Metric } from './report/metrics.js'

export interface Cell {
  metric: Metric
  contender: Name
  /** 0 where the size makes no difference. */
  rows: number
  samples: number[]
  failures: string[]
}

export interface Results {
  date: string
  minutes: number
  hardware: string
  versions: Record<string, string>
  /** The size at which everything was measured. */
  main: number
  cells: Cell[]
}

export function find({ cells }: Results, metric: Metric, contender: Name, rows: number): Cell | undefined {
  return cells.find((cell) => cell.metric === metric && cell.contender === contender && cell.rows === rows)
}

/** NaN if there are no samples. */
export function median(cell: Cell | undefined): number {
  const sorted = cell?.samples.toSorted((a, b) => a - b) ?? []
  const middle = (sorted.length - 1) / 2
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2
}

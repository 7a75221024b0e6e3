// What `partitions` compares. Each figure has a baseline from the same run.

export const CHANNELS = { few: 10, many: 1000 }

/** After how many channels the tab is examined. */
export const SWITCHES = { early: 20, late: 200 }

/** The parts of a tab's memory, with the names that `weigh` gives them. */
export const MEMORY_PARTS = { runtime: 'runtime.wasm', store: 'store.wasm', js: 'JavaScript' }

export type MemoryPart = keyof typeof MEMORY_PARTS

const MEMORY = {
  runtime: { label: 'Memory of `runtime.wasm`', unit: 'bytes', limit: 1.25 },
  store: { label: 'Memory of `store.wasm`', unit: 'bytes', limit: 1.25 },
  js: { label: 'Memory of JavaScript', unit: 'bytes', limit: 1.25 },
} as const

/** A metric is named `partition.SIDE.FIGURE`. `limit` is the target for a figure's ratio to its baseline. */
const COMPARISONS = [
  {
    title: 'Opening a channel',
    baseline: { side: 'plain', label: 'a plain collection' },
    measured: { side: 'stored', label: 'a stored partition' },
    figures: { open: { label: 'To complete rows', unit: 'ms', limit: 1.25 } },
  },
  {
    title: 'A warm start offline',
    baseline: { side: 'few', label: `${CHANNELS.few} partitions` },
    measured: { side: 'many', label: `${CHANNELS.many.toLocaleString('en-US')} partitions` },
    figures: { start: { label: 'To complete rows', unit: 'ms', limit: 1.25 }, ...MEMORY },
  },
  {
    title: 'Switching channels',
    baseline: { side: 'early', label: `after ${SWITCHES.early}` },
    measured: { side: 'late', label: `after ${SWITCHES.late}` },
    figures: {
      requests: { label: 'Open requests', unit: 'count', limit: 1 },
      locks: { label: 'Held Web Locks', unit: 'count', limit: 1 },
      ...MEMORY,
    },
  },
] as const

type Comparison = (typeof COMPARISONS)[number]

type MetricOf<C> = C extends Comparison
  ? `partition.${C['baseline' | 'measured']['side']}.${keyof C['figures'] & string}`
  : never

export type PartitionMetric = MetricOf<Comparison>

interface Figure {
  label: string
  unit: 'ms' | 'bytes' | 'count'
  limit: number
}

/** Each comparison, with the two metrics of each of its figures. */
export const PARTITION_COMPARISONS = COMPARISONS.map(({ title, baseline, measured, figures }) => ({
  title,
  sides: { baseline: baseline.label, measured: measured.label },
  figures: Object.entries<Figure>(figures).map(([name, figure]) => ({
    ...figure,
    baseline: `partition.${baseline.side}.${name}` as PartitionMetric,
    measured: `partition.${measured.side}.${name}` as PartitionMetric,
  })),
}))

export const PARTITIONS = Object.fromEntries(
  PARTITION_COMPARISONS.flatMap(({ title, sides, figures }) =>
    figures.flatMap((figure) =>
      (['baseline', 'measured'] as const).map((side) => [
        figure[side],
        { label: `${title}, ${sides[side]}: ${figure.label}`, unit: figure.unit },
      ]),
    ),
  ),
) as Record<PartitionMetric, Omit<Figure, 'limit'>>

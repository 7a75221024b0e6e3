// A table, with the values on which JavaScript and Postgres disagree.

export const COLUMNS = {
  id: 'int4',
  rank: 'int4',
  level: 'int2?',
  big: 'int8',
  ratio: 'float8?',
  single: 'float4',
  price: 'numeric',
  title: 'text',
  note: 'text?',
  code: 'bpchar',
  ref: 'uuid',
  done: 'bool?',
  at: 'timestamptz',
  due: 'date?',
  labels: 'text[]',
  extra: 'jsonb?',
} as const

export type Name = keyof typeof COLUMNS

const range = (count: number) => Array.from({ length: count }, (_, i) => i)
const texts = [
  '',
  'a',
  'A',
  'ab',
  'aB',
  'b',
  'B',
  'a_',
  'a%',
  'a\\b',
  'é',
  'İ',
  'ΟΣ',
  'οσ',
  'ｚ',
  '😀',
  'a😀',
  'aｚ',
]
const uuids = range(30).map(
  (i) => `${(i * 8).toString(16).padStart(2, '0')}000000-0000-4000-8000-00000000000a`,
)
const days = range(25).map((i) => `2026-03-${`${i + 1}`.padStart(2, '0')}`)
const instants = days.flatMap((day) => [`${day}T05:06:07.250000Z`, `${day}T05:06:07.250001Z`])

/** As the server takes them. */
export const stored: Record<Exclude<Name, 'id'>, unknown[]> = {
  rank: range(200),
  level: [null, ...range(20)],
  big: ['9007199254740993', '9007199254740992', '-5', ...range(20)],
  ratio: [null, 'NaN', 'Infinity', '-Infinity', '-0', ...range(30).map((i) => i / 4)],
  single: [0.1, 0.2, 0.3, 1, 2.5, 16777216],
  price: ['9', '10', '10.0', '10.50', '-3', '100'],
  title: [...texts, ...range(30).map((i) => `${i}`)],
  note: [null, ...texts],
  code: ['a', 'a ', 'b', 'b  '],
  ref: uuids,
  done: [null, true, false],
  at: ['infinity', '-infinity', '10000-01-01 00:00:00+00', '0002-01-01 00:00:00+00 BC', ...instants],
  due: [null, 'infinity', '10000-01-01', ...days],
  labels: [[], ['a'], ['a', 'b'], ['B']],
  extra: [null, 'null', '{"a": 1}', '2'],
}

/** As queries compare with them. */
export const operands: Record<Name, unknown[]> = {
  id: [1, 7, 50, 2.5, 1e12],
  rank: [0, 20, 100, 150, 99.5, -1, Number.NaN, Number.POSITIVE_INFINITY],
  level: [0, 3, 10, 10.5, 40000, null],
  big: [9007199254740993n, 9007199254740992n, 5n, 5, 5.5],
  ratio: [0, 1.25, 4, Number.NaN, Number.POSITIVE_INFINITY, null],
  single: [0.1, 0.10000000001, 0.29999999999, 16777217, 1e300],
  price: ['9', '10', '10.5', '10.50', 'ten'],
  title: [...texts, '2', '\ud83d'],
  note: [...texts, null],
  code: ['a', 'a ', 'b'],
  ref: [...uuids.slice(10, 14), `${uuids[12]}`.toUpperCase(), '', '7'],
  done: [true, false, null],
  at: [
    ...instants.slice(20, 24),
    '2026-03-11T05:06:07.250Z',
    '2026-03-11 09:00',
    '2026-03',
    '2026-02-30',
    'infinity',
    '',
  ],
  due: [...days.slice(9, 12), '2026-03-10T00:00:00Z', '2026-02-30', '+010000-01-01', 'infinity', null],
  labels: [['a']],
  extra: [2, null],
}

export const patterns = [
  'a%',
  '%b',
  'a_',
  'a__',
  '_',
  '__',
  'a\\b',
  'a\\',
  'a\\%',
  'i%',
  'i_',
  '%ς',
  '%σ',
  'É',
  '1%',
  '%',
]

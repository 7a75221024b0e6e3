// The judged table: a column of every type, and the few values that each takes, so that ties are common.

import { escapeLiteral } from 'pg'
import { SAMPLES } from '../../fixture/samples.js'

/** A value as SQL, and as a row holds it. */
export interface Sample {
  sql: string
  value: unknown
}

export interface Column {
  name: string
  /** Its type in the app's declaration, without the `?`. */
  declared: string
  /** Its type in CREATE TABLE. */
  definition: string
  nullable: boolean
  /** The expression that compares as tabstep promises to. */
  compared: string
  samples: Sample[]
}

const same = (...texts: string[]) => texts.map((text): [string, unknown] => [text, text])
const upTo = (count: number) => Array.from({ length: count }, (_, n): [string, unknown] => [`${n}`, n])

// Byte order, en-US order and the enum's own order all differ on these.
const WORDS = ['sad', 'Ok', 'happy', 'Zen', 'élan']
const AWKWARD = same('a', 'B', 'b', 'É', 'a%', 'a_b', "it's", '$1')

/** Mostly values that are equal to another and written differently. */
const MORE: typeof SAMPLES = {
  text: AWKWARD,
  varchar: AWKWARD,
  bpchar: same('B  '),
  float4: [['0', 0]],
  float8: [['0', 0]],
  numeric: same('9.0', '10.5'),
  interval: same('PT24H', 'P30D'),
  mood: same(...WORDS),
}

function scalar(name: string, type: string, texts = [...(SAMPLES[type] ?? []), ...(MORE[type] ?? [])]) {
  const textual = ['text', 'varchar', 'bpchar'].includes(type)
  return {
    name,
    declared: type === 'mood' ? 'text' : type,
    definition: type === 'bpchar' ? 'char(3)' : type,
    nullable: true,
    compared: type === 'mood' ? `${name}::text COLLATE "C"` : textual ? `${name} COLLATE "C"` : name,
    samples: texts.map(([text, value]) => ({ sql: `${escapeLiteral(text)}::${type}`, value })),
  }
}

function array(type: string): Column {
  const element = scalar(`${type}_list`, type)
  const lists = element.samples.flatMap((sample, i, all) => [[sample], [sample, all.at(i - 2) as Sample]])
  const withNull = [...element.samples.slice(0, 1), { sql: 'NULL', value: null }]
  return {
    ...element,
    declared: `${element.declared}[]`,
    definition: `${element.definition}[]`,
    compared: element.compared.replace('::text', '::text[]'),
    samples: [[], withNull, ...lists].map((list) => ({
      sql: `ARRAY[${list.map(({ sql }) => sql)}]::${type}[]`,
      value: list.map(({ value }) => value),
    })),
  }
}

export const TEAM: Column = { ...scalar('team', 'text', same(...WORDS, 'a/"b"')), nullable: false }
export const NUMBER: Column = { ...scalar('number', 'int4', upTo(80)), nullable: false }
export const KEY = [TEAM, NUMBER]

const LISTED = 'bool int4 int8 float8 numeric text varchar uuid bytea timestamptz interval jsonb mood'

export const VALUES: Column[] = [
  ...[...Object.keys(SAMPLES), 'mood'].map((type) => scalar(`${type}_value`, type)),
  ...LISTED.split(' ').map(array),
  { ...scalar('code', 'text'), definition: 'text COLLATE "C"' },
  { ...scalar('rank', 'int4', upTo(40)), nullable: false },
]

export const ALL = [...KEY, ...VALUES]

const definitions = ALL.map((c) => `${c.name} ${c.definition}${c.nullable ? '' : ' NOT NULL'}`)

export const CREATE = `DROP TABLE IF EXISTS things; DROP TYPE IF EXISTS mood;
  CREATE TYPE mood AS ENUM (${WORDS.map(escapeLiteral)});
  CREATE TABLE things (${definitions}, PRIMARY KEY (team, number))`

export const DECLARATION = {
  key: KEY.map(({ name }) => name),
  columns: Object.fromEntries(ALL.map((c) => [c.name, c.declared + (c.nullable ? '?' : '')])),
  indexes: [['bool_value', 'rank'], ['numeric_value'], ['code']],
  collate: { code: 'C' as const },
}

// Runs the spellings that internal/table tests through the page, and holds their meaning to Postgres's.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import { REPOSITORY } from '../fixture/project.js'

type Spellings = Record<string, { taken: [given: unknown, stored: unknown][]; refused: unknown[] }>

const spellings: Spellings = JSON.parse(
  readFileSync(join(REPOSITORY, 'internal/table/testdata/spellings.json'), 'utf8'),
)

test('the page takes or refuses each spelling at the call, and knows its stored form', async ({ open }) => {
  const types = Object.keys(spellings)
  // JSON cannot be a key.
  const declare = (type: string) => ({
    source: 'local' as const,
    key: type === 'jsonb' ? 'n' : ['n', 'v'],
    columns: { n: 'int4', v: type },
  })
  const others = Object.fromEntries(types.map((type, i) => [`c${i}`, declare(type)]))
  const tab = await open({ source: 'local', others })

  for (const [i, type] of types.entries()) {
    const { taken, refused } = spellings[type] as Spellings[string]
    const inputs = [...taken.map(([given]) => given), ...refused]
    const outcomes = await tab.run(
      async ([name, isJson, inputs]) => {
        const toCell = (value: unknown) => {
          if (isJson) return JSON.stringify(value)
          return typeof value === 'bigint' ? `${value}` : value
        }
        const outcomes: unknown[] = []
        for (const [n, input] of inputs.entries()) {
          let outcome: Record<string, unknown> = {}
          await db.write((tx) => {
            try {
              const key = Reflect.get(tx, name).insert({ n, v: isJson ? JSON.parse(`${input}`) : input })
              outcome = isJson ? {} : { key: toCell(key.v) }
            } catch (error) {
              outcome = { refused: (error as { code: string }).code }
            }
          })
          const [row] = await Reflect.get(db.collections, name).query({ where: { n } }).once()
          outcomes.push({ input, ...outcome, ...(row && { stored: toCell(row.v) }) })
        }
        return outcomes
      },
      [`c${i}`, type === 'jsonb', inputs] as const,
    )
    expect
      .soft(outcomes, type)
      .toEqual([
        ...taken.map(([input, stored]) => ({ input, stored, ...(type !== 'jsonb' && { key: stored }) })),
        ...refused.map((input) => ({ input, refused: 'invalid-value' })),
      ])
  }
})

/** Postgres does not read ISO 8601's signed years, or its year 0. */
function withPostgresYear(moment: unknown): unknown {
  const [, digits, rest] = /^([+-]\d{6,7}|0000)(-\d\d-.*)$/.exec(`${moment}`) ?? []
  if (!digits) return moment
  const year = Number(digits)
  return year > 0 ? `${year}${rest}` : `${`${1 - year}`.padStart(4, '0')}${rest} BC`
}

test('Postgres reads each spelling that is taken as the value that is stored', async ({ client }) => {
  await client.query("SET TimeZone = 'UTC'")
  for (const [type, { taken }] of Object.entries(spellings)) {
    // JSON is kept as its text.
    if (type === 'jsonb') continue
    for (const pair of taken) {
      const { rows } = await client.query(
        `SELECT $1::${type}::text AS given, $2::${type}::text AS stored`,
        pair.map(withPostgresYear),
      )
      expect.soft(rows[0].stored, `${type} ${pair[0]}`).toBe(rows[0].given)
    }
  }
})

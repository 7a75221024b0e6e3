// Measures how long openTest takes, for docs/reference/testing.md. Run it after `make build`.

import { collection, electric } from 'tabstep'
import { openTest } from 'tabstep/testing'

const SAMPLES = 30
const ROWS = 20

const names = Array.from({ length: Number(process.argv[2] ?? 1) }, (_, i) => `tasks_${i}`)
const tasks = collection({
  key: 'id',
  columns: { id: 'int4', title: 'text' },
  indexes: [['title']],
  source: electric({ url: '/v1/shape' }),
})
const rows = Array.from({ length: ROWS }, (_, id) => ({ id, title: `Task ${id}` }))
const collections = Object.fromEntries(names.map((name) => [name, tasks]))
const seed = Object.fromEntries(names.map((name) => [name, rows]))

async function timeOpening() {
  const began = performance.now()
  const { close } = await openTest({ collections, seed })
  const took = Math.round(performance.now() - began)
  await close()
  return took
}

const first = await timeOpening()
const later = []
for (let i = 0; i < SAMPLES; i++) later.push(await timeOpening())
later.sort((a, b) => a - b)
console.log(`Collections: ${names.length}, with ${ROWS} rows each. The first test: ${first} ms.`)
console.log(`Later ones: ${later[SAMPLES / 2]} ms (${later[0]} to ${later.at(-1)}).`)

import type { Trial } from './app/differential.js'
import { expect, test } from './fixture.js'

const seed = Number(process.env.SEED ?? 1)

const trials: [string, Trial][] = [
  ['', { seed, mode: 'eager', rounds: 6, queries: 20 }],
  ['', { seed: seed + 1, mode: 'on-demand', rounds: 1, queries: 20 }],
  [' @long', { seed: seed + 2, mode: 'eager', rounds: 60, queries: 25 }],
  [' @long', { seed: seed + 3, mode: 'on-demand', rounds: 12, queries: 25 }],
]

for (const [tag, trial] of trials) {
  const title = `${trial.rounds * trial.queries} generated queries of an ${trial.mode} source answer as a plain collection does`
  test(title + tag, async ({ visit }) => {
    const tab = await visit()
    const { answers, withRows, fromFewRows } = await tab.run((trial) => page.differential(trial), trial)
    // Empty answers, and answers from the whole table, would agree however little was right.
    expect(withRows).toBeGreaterThan(answers / 2)
    expect(fromFewRows).toBeGreaterThan(answers / 8)
  })
}

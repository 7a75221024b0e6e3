// A random walk over real tabs. SEED=7 replays a walk's steps, though not the browser's timing.

import { Dice } from './fixture/dice.js'
import { expect, many, test, top } from './fixture/index.js'
import type { Tab } from './fixture/tab.js'
import { transaction } from './fixture/traffic.js'
import type { Watch } from './fixture/watch.js'

const SEEDS = (process.env.SEED ?? '1,2').split(',').map(Number)
if (!SEEDS.every(Number.isSafeInteger)) throw new Error('SEED is a whole number, or several with commas')

const ROUNDS = 4
const LIMITS = [5, 20, 150]

interface Reader {
  tab: Tab
  list: Watch
  /** Every limit that the list has had. The last is its present one. */
  limits: number[]
}

for (const seed of SEEDS) {
  test(`a walk with SEED=${seed} shows only states of the server's, and ends at its last`, {
    tag: '@long',
  }, async ({ table, visit }) => {
    const dice = new Dice(seed)
    const everyone: Reader[] = []
    const present: Reader[] = []
    const join = async (tab: Tab) => {
      const limit = dice.pick(LIMITS)
      const reader = { tab, list: await (await tab.open()).watch(top(limit)), limits: [limit] }
      everyone.push(reader)
      present.push(reader)
    }
    const leave = () => (present.splice(dice.below(present.length), 1)[0] as Reader).tab
    const write = () => table.write(...transaction(table, dice))
    const catchUp = ({ list, limits }: Reader) => list.shows(table.top(limits.at(-1) ?? 0))

    const steps = {
      open: async () => join(await visit()),
      close: () => leave().close(),
      async reload() {
        const tab = leave()
        await tab.page.reload()
        await join(tab)
      },
      write,
      async burst() {
        for (let i = 0; i < 10; i++) await write()
      },
      deploy: () => table.deploy(...transaction(table, dice)),
      resync: () => dice.pick(present).tab.run(() => items.resync()),
      setLimit() {
        const [reader, limit] = [dice.pick(present), dice.pick(LIMITS)]
        reader.limits.push(limit)
        return reader.list.setLimit(limit)
      },
      catchUp: () => catchUp(dice.pick(present)),
    }

    await table.create(many(2000))
    for (let i = 0; i < 2; i++) await steps.open()
    // Each round takes every step once, so no seed can leave one out, or leave no tab open.
    for (let round = 0; round < ROUNDS; round++) {
      const left = Object.entries(steps)
      while (left.length > 0) {
        for (const [name, step] of left.splice(dice.below(left.length), 1)) await test.step(name, step)
      }
    }

    for (const reader of present) await catchUp(reader)
    // During a resync, a list that is opened or resized shows the old rows without calling them complete.
    for (const { list, limits } of everyone) table.judgeRows(list, ...limits)
    for (const { tab } of present) expect(await tab.once()).toEqual(table.all())
  })
}

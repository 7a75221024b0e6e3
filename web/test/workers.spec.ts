// Go programs that run for days must not grow, nor keep the machine awake.

import { eventually, expect, item, many, test } from './fixture/index.js'
import type { Tab } from './fixture/tab.js'
import { type Kind, workerOf } from './fixture/workers.js'

declare const gauges: { memory: WebAssembly.Memory; timers: number; messages: number }

/** Its text runs in each worker. */
function attachGauges(): void {
  const gauges = { memory: undefined as unknown, timers: 0, messages: 0 }
  const { instantiateStreaming } = WebAssembly
  WebAssembly.instantiateStreaming = async (...args) => {
    const made = await instantiateStreaming(...args)
    gauges.memory = made.instance.exports.mem
    return made
  }
  const counted = (start: (action: () => void, ms: number) => unknown) => (action: () => void, ms: number) =>
    start(() => {
      gauges.timers++
      action()
    }, ms)
  class Channel extends BroadcastChannel {
    constructor(name: string) {
      super(name)
      this.addEventListener('message', () => gauges.messages++)
    }
  }
  const timers = { setTimeout: counted(setTimeout), setInterval: counted(setInterval) }
  Object.assign(globalThis, { gauges, BroadcastChannel: Channel, ...timers })
}

async function gauged(tab: Tab): Promise<Tab> {
  await tab.page.route('**/*.worker*.js', async (route) => {
    const response = await route.fetch()
    await route.fulfill({ response, body: `(${attachGauges})();${await response.text()}` })
  })
  return tab
}

async function read(tab: Tab) {
  const gauge = async (kind: Kind) =>
    (await workerOf(tab, kind)).evaluate(() => ({ ...gauges, memory: gauges.memory.buffer.byteLength }))
  return { runtime: await gauge('runtime'), store: await gauge('store') }
}

const ROWS = 1000
const ROW_BYTES = 2000

test('memory levels off when a large shape is synced and dropped ten times', { tag: '@long' }, async ({
  table,
  visit,
}) => {
  await table.create(many(ROWS).map(({ id }) => item(id, { note: `${id}`.padEnd(ROW_BYTES, '.') })))
  // This tab's workers live throughout. Its runtime syncs the shape again each time, and its store has all the work.
  const [keeper, deploys] = [await gauged(await visit()), await visit()]
  await keeper.open()
  const after = []
  for (let round = 0; round < 10; round++) {
    await keeper.run(() => items.resync())
    await deploys.open({ collection: `copy${round}`, drop: [`copy${round - 1}`] })
    for (const tab of [keeper, deploys]) expect(await tab.run(() => items.count().once())).toBe(ROWS)
    await deploys.run(() => db.close())
    after.push({ ...(await read(keeper)), file: (await keeper.run(() => db.usage())).usage ?? Number.NaN })
  }
  // Go's memory grows in steps of megabytes, so the bound is half of what keeping each copy would cost.
  const [early, end, allowed] = [after[1], after[9], (8 * ROWS * ROW_BYTES) / 2]
  if (!early || !end) throw new Error('there were not ten rounds')
  expect(end.runtime.memory - early.runtime.memory, 'runtime.wasm').toBeLessThan(allowed)
  expect(end.store.memory - early.store.memory, 'store.wasm, with two copies').toBeLessThan(2 * allowed)
  expect(end.file - early.file, 'the files').toBeLessThan(allowed)
})

test('after 10,000 messages, idle workers wake only a few times a second', { tag: '@long' }, async ({
  table,
  visit,
}) => {
  await table.create(many(100))
  const tab = await gauged(await visit())
  await (await (await tab.open()).watch()).shows(many(100))
  await tab.run(async () => {
    // Reads would be sent in batches. Each of these is a ping of its own, with its answer.
    for (let i = 0; i < 5000; i++) document.dispatchEvent(new Event('visibilitychange'))
    await items.get(1)
  })
  const busy = await read(tab)
  expect(busy.runtime.messages + busy.store.messages).toBeGreaterThanOrEqual(10_000)

  // A visible tab pings the store every three seconds, so two pings enclose a whole period.
  const began = Date.now()
  await eventually(async () => (await read(tab)).store.messages).toBeGreaterThanOrEqual(
    busy.store.messages + 2,
  )
  const [idle, seconds] = [await read(tab), (Date.now() - began) / 1000]
  for (const name of ['runtime', 'store'] as const) {
    const wakeUps = idle[name].timers + idle[name].messages - busy[name].timers - busy[name].messages
    expect(wakeUps / seconds, `wake-ups of the ${name} in a second`).toBeLessThan(4)
  }
})

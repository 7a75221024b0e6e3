// Asks generated queries of the adapter and of a plain collection with all the rows, while the server changes them.

import * as T from '@tanstack/db'
import { collection, electric, open } from 'tabstep'
import { tabstepCollectionOptions } from 'tabstep/tanstack'
import { Generator } from './generate.js'
import { COLUMNS } from './samples.js'

export interface Trial {
  seed: number
  mode: 'eager' | 'on-demand'
  rounds: number
  queries: number
}

const ROWS = 150
/** Only bounds how long a failure takes to show. */
const PATIENCE = 20_000

const ids = (query: { toArray: object[] }) => query.toArray.map((row) => Reflect.get(row, 'id')).join()

async function post(route: string, body: object): Promise<{ txid: number }> {
  const response = await fetch(`/dev/${route}`, { method: 'POST', body: JSON.stringify(body) })
  const text = await response.text()
  if (!response.ok) throw new Error(text)
  return text && JSON.parse(text)
}

async function until(test: () => boolean, problem: () => string): Promise<void> {
  for (const end = Date.now() + PATIENCE; !test(); await new Promise((resolve) => setTimeout(resolve, 5))) {
    if (Date.now() > end) throw new Error(problem())
  }
}

function inMemory(rows: readonly { id: number }[]) {
  return T.createCollection<{ id: number }>({
    getKey: ({ id }) => id,
    defaultStringCollation: { stringSort: 'lexical' },
    sync: {
      sync({ begin, write, commit, markReady }) {
        begin()
        for (const value of rows) write({ type: 'insert', value })
        commit()
        markReady()
      },
    },
  })
}

/** Throws at the first difference. Returns how many answers had rows, and how many came from less than the table. */
export async function differential({ seed, mode, rounds, queries }: Trial) {
  const random = new Generator(seed)
  const table = 'samples'
  const change = (changes: object[]) =>
    post('changes', { changes: changes.map((change) => ({ table, ...change })) })
  const present = new Set(Array.from({ length: ROWS }, (_, i) => i))
  await post('tables', { name: table, key: ['id'], columns: COLUMNS })
  await change([...present].map((id) => ({ op: 'insert', row: random.row(id) })))
  const declare = (mode: Trial['mode']) =>
    collection({
      key: 'id',
      columns: COLUMNS,
      source: electric({ url: '/v1/shape', params: { table }, mode }),
    })
  const db = await open({
    name: 'differential',
    collections: { tried: declare(mode), whole: declare('eager') },
  })
  const counts = { answers: 0, withRows: 0, fromFewRows: 0 }

  async function shake() {
    // The last is more than a notice can carry, or a window can lose.
    const picked = new Set(
      Array.from({ length: random.pick([1, 10, 30, 120]) }, () => random.below(ROWS * 1.2)),
    )
    const changes = [...picked].map((id) => {
      if (random.below(4) === 0 && present.delete(id)) return { op: 'delete', row: { id } }
      present.add(id)
      return { op: 'upsert', row: random.row(id) }
    })
    await db.collections.whole.awaitTxId((await change(changes)).txid)
  }

  const options = tabstepCollectionOptions(db, 'tried')
  // With an index TanStack DB pages by cursor, and without one from the start.
  const wrap = () =>
    T.createCollection({
      ...options,
      autoIndex: random.pick(['eager', 'off'] as const),
      defaultIndexType: T.BTreeIndex,
    })

  for (let round = 0; round < rounds; round++) {
    // Alone, a query cannot be right by the rows of another. Together, they can disturb each other.
    const shared = round % 3 === 2 ? wrap() : undefined
    const asked = Array.from({ length: queries }, () => {
      const [question, source] = [random.question(), shared ?? wrap()]
      const live = T.createLiveQueryCollection({ query: question.build(source, question.window) })
      return { question, source, live, subscription: live.subscribeChanges(() => {}) }
    })
    const compare = async (when: string, atOnce: boolean) => {
      const plain = inMemory(await db.collections.whole.query().once())
      for (const { question, source, live } of asked) {
        const reference = T.createLiveQueryCollection({ query: question.build(plain, question.window) })
        await reference.preload()
        const problem = () =>
          `round ${round}, ${when}: ${question.text} ${JSON.stringify(question.window)} ${source.config.autoIndex}\n` +
          `shows    ${ids(live)} (${live.status})\nexpected ${ids(reference)}`
        if (atOnce && ids(live) !== ids(reference)) throw new Error(problem())
        await until(() => ids(live) === ids(reference), problem)
        counts.answers++
        if (reference.size > 0) counts.withRows++
        if (reference.size > 0 && source.size < ROWS / 2) counts.fromFewRows++
        await reference.cleanup()
      }
    }
    await Promise.all(asked.map(({ live }) => live.preload()))
    await compare('when ready', true)
    for (const step of ['after a change', 'after another']) {
      await shake()
      await compare(step, false)
    }
    const paged = asked.filter(({ question }) => question.window)
    for (const { question } of paged) question.window = random.window()
    await Promise.all([
      shake(),
      ...paged.map(({ question, live }) => live.utils.setWindow(question.window ?? {})),
    ])
    await compare('after paging during a change', false)
    const { txid } = await change([{ op: 'upsert', row: random.row(ROWS * 2) }])
    await Promise.all(Object.values(db.collections).map((each) => each.awaitTxId(txid)))

    for (const { live, subscription } of asked) {
      subscription.unsubscribe()
      await live.cleanup()
    }
    await until(
      () => asked.every(({ source }) => source.size === 0),
      () => `round ${round}: rows stay that no query needs`,
    )
  }
  return counts
}

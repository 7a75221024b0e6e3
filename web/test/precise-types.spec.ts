import { expect, test } from './fixture/index.js'

/** A collection that the compiler lets a test misuse. */
type Untyped = Record<'insert' | 'upsert' | 'update', (...args: unknown[]) => unknown> & {
  query(options?: object): { once(): Promise<unknown> }
}

test("the app's writes are checked against labels and schemas, and stored rows are not", async ({
  visit,
}) => {
  const tab = await visit()
  const outcomes = await tab.run(async () => {
    const { add, arrayOf, collection, enumOf, jsonb, merge, nullable, open, remove } = tabstep
    const openWith = (columns: object) =>
      open({ name: 'precise', collections: { items: collection({ key: 'id', columns } as never) } })
    const loose = await openWith({ id: 'int4', status: 'text', tags: 'text[]', meta: 'jsonb?' })
    await loose.collections.items.insert({
      id: 1,
      status: 'old',
      tags: ['old'],
      meta: { stars: 'many' },
    } as never)
    await loose.close()

    const validate = (given: unknown) => {
      const value = given as Record<string, unknown>
      const wrong = ['color', 'stars'].filter(
        (name) => typeof value[name] !== (name === 'color' ? 'string' : 'number'),
      )
      return wrong.length > 0
        ? { issues: wrong.map((key) => ({ message: 'wrong type', path: [{ key }] })) }
        : { value: {} }
    }
    const status = enumOf('todo', 'done')
    const meta = nullable(jsonb({ '~standard': { validate } }))
    const precise = await openWith({ id: 'int4', status, tags: arrayOf(status), meta })
    const items = precise.collections.items as unknown as Untyped
    const kept = await items.query().once()
    const failures = []
    for (const write of [
      () => items.insert({ id: 2, status: 'dnoe', tags: [] }),
      () => items.upsert({ id: 2, status: 'todo', tags: [['todo'], ['later']] }),
      () => items.update(1, { status: 'Done' }),
      () => items.update(1, { tags: add('new') }),
      () => items.update(1, { meta: { color: 'red' } }),
      () => items.update(1, { meta: merge({ color: 1 }) }),
      () =>
        items.update(
          1,
          { tags: remove('old'), meta: merge({ color: 'red' }) },
          { expect: { status: 'old' } },
        ),
      () =>
        items.insert({ id: 2, status: 'done', tags: ['todo'], meta: { color: 'red', stars: 1, more: true } }),
      () => items.insert({ id: 3, status: 'todo', tags: [], meta: null }),
    ]) {
      failures.push(await failure(write))
    }
    return { kept, failures, rows: await items.query({ orderBy: { status: 'asc' } }).once() }
  })

  expect(outcomes.kept).toEqual([{ id: 1, status: 'old', tags: ['old'], meta: { stars: 'many' } }])
  expect(outcomes.failures).toEqual([
    'invalid-value: the enum of items.status has no label "dnoe" (did you mean "done"?)',
    'invalid-value: the enum of items.tags has no label "later" (there are: todo, done)',
    'invalid-value: the enum of items.status has no label "Done" (did you mean "done"?)',
    'invalid-value: the enum of items.tags has no label "new" (there are: todo, done)',
    'invalid-value: items.meta.stars does not fit its schema: wrong type',
    'invalid-value: items.meta.color does not fit its schema: wrong type',
    'no failure',
    'no failure',
    'no failure',
  ])
  expect(outcomes.rows).toEqual([
    { id: 3, status: 'todo', tags: [], meta: null },
    { id: 2, status: 'done', tags: ['todo'], meta: { color: 'red', stars: 1, more: true } },
    { id: 1, status: 'old', tags: [], meta: { stars: 'many', color: 'red' } },
  ])
})

test('a precise type that is wrong is refused by name', async ({ visit }) => {
  const tab = await visit()
  const failures = await tab.run(() => {
    const { arrayOf, collection, enumOf, jsonb, nullable } = tabstep as unknown as Record<
      'arrayOf' | 'collection' | 'enumOf' | 'jsonb' | 'nullable',
      (...args: unknown[]) => unknown
    >
    const columns = { id: 'int4', status: enumOf('a') }
    const mistakes = [
      () => enumOf(),
      () => enumOf(['a', 'b']),
      () => enumOf('a', 'a'),
      () => jsonb(undefined),
      () => arrayOf(nullable('text')),
      () => collection({ key: 'id', columns, defaults: { status: 'b' } }),
      () => collection({ key: 'id', columns, search: ['status'] }),
    ]
    return Promise.all(mistakes.map(failure))
  })
  expect(failures).toEqual([
    expect.stringContaining('needs at least one label'),
    expect.stringContaining('spread it with ...'),
    expect.stringContaining('lists "a" twice'),
    expect.stringContaining('takes a Standard Schema'),
    expect.stringContaining('write nullable(arrayOf(…))'),
    expect.stringContaining('has no label "b"'),
    expect.stringContaining('"status" is enum'),
  ])
})

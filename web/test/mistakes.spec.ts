// Each mistake in an app's code must throw at the call, and be named.

import { expect, many, test } from './fixture/index.js'

type Cases = [given: unknown, message: RegExp][]

function expectNamed(cases: Cases, messages: string[]): void {
  expect(messages).toEqual(cases.map(([, message]) => expect.stringMatching(message)))
}

const given = (cases: Cases) => cases.map(([value]) => value as never)

test('a wrong declaration, source, or call of open or wipe', async ({ visit }) => {
  const tab = await visit()
  const declarations: Cases = [
    [{ key: 'ID' }, /^unknown-column: .*"ID".*did you mean "id"/],
    [{ key: [] }, /^invalid-declaration: the key/],
    [{ key: ['id', 'id'] }, /^invalid-declaration: .*"id" twice/],
    [{ columns: { id: 'int4?' } }, /^invalid-declaration: .*"id" cannot be nullable/],
    [{ columns: { id: 'jsonb' } }, /^invalid-declaration: .*"id".*JSON/],
    [{ columns: { id: 'integer' } }, /^invalid-declaration: .*"id".*"integer".*did you mean "int4"/],
    [{ columns: { id: 'int4', Id: 'text' } }, /^invalid-declaration: .*"Id".*case/],
    [{ columns: { id: 'int4', OR: 'text' } }, /^invalid-declaration: .*"OR"/],
    [{ columns: undefined }, /^invalid-declaration: .*needs columns/],
    [{ indexes: [['nope']] }, /^unknown-column: .*"nope"/],
    [{ indexes: ['id'] }, /^invalid-declaration: an index/],
    [{ index: [] }, /^invalid-declaration: .*"index".*did you mean "indexes"/],
    [{ collate: { id: 'C' } }, /^invalid-declaration: collate\.id/],
    [{ source: '/v1/shape' }, /^invalid-declaration: the source of .* is electric/],
    [{ migrate: true }, /^invalid-declaration: migrate is a function, and only for a local/],
  ]
  const sources: Cases = [
    [{}, /^invalid-declaration: .*needs a url/],
    [{ url: 'http://' }, /^invalid-declaration: .*needs a url/],
    [{ url: '/s', params: { offset: '0' } }, /^invalid-declaration: .*"offset"/],
    [{ url: '/s', params: { table: null } }, /^invalid-declaration: .*"table"/],
    [{ url: '/s', headers: { Authorization: 'a\nb' } }, /^invalid-declaration: .*headers/],
    [{ url: '/s', mode: 'lazy' }, /"lazy"/],
  ]
  const empty = { name: 'a', collections: {} }
  const todos = { key: 'id', columns: { id: 'int4' } }
  const opens: Cases = [
    [undefined, /^invalid-declaration: open\(\) takes an object/],
    [{ name: '', collections: {} }, /^invalid-declaration: .*name/],
    [{ name: 'a' }, /^invalid-declaration: collections/],
    [{ name: 'a', collections: { sqlite_x: {} } }, /^invalid-declaration: .*"sqlite_x"/],
    [{ name: 'a', collections: { todos: {} } }, /^invalid-declaration: todos/],
    [{ ...empty, name: 'a'.repeat(65) }, /^invalid-declaration: .*name of 1 to 64/],
    [{ ...empty, user: '' }, /^invalid-declaration: .*user.*""/],
    [{ ...empty, user: null }, /^invalid-declaration: .*user.*null/],
    [{ ...empty, user: 7 }, /^invalid-declaration: .*user.*7/],
    [{ ...empty, users: 'a' }, /^invalid-declaration: .*"users".*did you mean "user"/],
    [{ ...empty, version: '2' }, /^invalid-declaration: version .*"2"/],
    [{ ...empty, version: -1 }, /^invalid-declaration: version .*-1/],
    [{ ...empty, version: 1.5 }, /^invalid-declaration: version .*1\.5/],
    [{ ...empty, fallback: true }, /^invalid-declaration: fallback .*'memory'/],
    [{ ...empty, drop: 'todos' }, /^invalid-declaration: drop is a list/],
    [{ ...empty, drop: ['tabstep_writes'] }, /^invalid-declaration: drop /],
    [{ name: 'a', collections: { todos }, drop: ['todos'] }, /^invalid-declaration: todos is both/],
  ]
  const wipes: Cases = [
    ['a', /^invalid-declaration: wipe\(\) takes an object/],
    [{ user: 'a' }, /^invalid-declaration: wipe\(\) needs a name/],
    [{ name: 'a', user: null }, /^invalid-declaration: wipe\(\) needs a user/],
    [{ name: 'a', discardWrite: true }, /^invalid-declaration: .*did you mean "discardWrites"/],
    [{ name: 'a', discardWrites: 'no' }, /^invalid-declaration: discardWrites .*"no"/],
  ]
  const declare = (wrongs: object[]) => {
    const right = { key: 'id', columns: { id: 'int4' }, source() {} } as const
    return Promise.all(wrongs.map((wrong) => failure(() => void tabstep.collection({ ...right, ...wrong }))))
  }
  const follow = (wrongs: never[]) => Promise.all(wrongs.map((w) => failure(() => void tabstep.electric(w))))
  const open = (wrongs: never[]) => Promise.all(wrongs.map((wrong) => failure(() => tabstep.open(wrong))))
  const wipe = (wrongs: never[]) => Promise.all(wrongs.map((wrong) => failure(() => tabstep.wipe(wrong))))
  expectNamed(declarations, await tab.run(declare, given(declarations)))
  expectNamed(sources, await tab.run(follow, given(sources)))
  expectNamed(opens, await tab.run(open, given(opens)))
  expectNamed(wipes, await tab.run(wipe, given(wipes)))
  expect(tab.page.workers()).toEqual([])
})

test('a wrong query', async ({ table, open }) => {
  await table.create(many(2))
  const tab = await open()
  const queries: Cases = [
    [{ where: { Title: 'a' } }, /^unknown-column: items .*"Title".*did you mean "title"/],
    [{ orderBy: { rnak: 'asc' } }, /^unknown-column: .*"rnak"/],
    [{ where: { title: undefined } }, /^invalid-query: .*items\.title is undefined/],
    [{ where: { OR: [{ rank: { gt: undefined } }] } }, /^invalid-query: .*items\.rank is undefined/],
    [{ where: { OR: [undefined] } }, /^invalid-query: .*undefined/],
    [{ where: { NOT: undefined } }, /^invalid-query: .*undefined/],
    [{ where: { rank: {} } }, /^invalid-query: .*items\.rank is empty/],
    [{ where: { rank: { greater: 1 } } }, /^invalid-query: .*"greater"/],
    [{ where: { rank: { in: 1 } } }, /^invalid-query: in on items\.rank/],
    [{ where: { rank: { like: '1%' } } }, /^invalid-query: like .*items\.rank/],
    [{ where: { title: { like: 'a\\' } } }, /^invalid-query: .*items\.title.*backslash/],
    [{ where: { rank: '1' } }, /^invalid-value: items\.rank .*"1"/],
    [{ where: { rank: 2 ** 31 } }, /^invalid-value: items\.rank/],
    [{ where: { rank: { gt: null } } }, /^invalid-value: items\.rank .*null/],
    [{ where: { rank: { in: [undefined] } } }, /^invalid-value: items\.rank .*undefined/],
    [{ where: { OR: { rank: 1 } } }, /^invalid-query: OR takes a list/],
    [{ where: { OR: Array(1_001).fill({ id: 1 }) } }, /^invalid-query: .*1000 conditions/],
    [{ where: { id: { in: Array(10_001).fill(1) } } }, /^invalid-query: .*10000 values/],
    [{ orderBy: { rank: 'down' } }, /^invalid-query: .*items\.rank.*"down"/],
    [{ limit: -1 }, /^invalid-query: .*-1/],
    [{ limit: 1.5 }, /^invalid-query: .*1\.5/],
    [{ filter: {} }, /^invalid-query: .*"filter"/],
  ]
  const ask = (wrongs: never[]) => Promise.all(wrongs.map((wrong) => failure(() => void items.query(wrong))))
  expectNamed(queries, await tab.run(ask, given(queries)))

  const deaf = await tab.run(() => failure(() => items.query().subscribe({} as never)))
  expect(deaf).toMatch(/^invalid-value: a listener is a function/)

  await test.step('the largest filters and limit that are allowed are answered', async () => {
    const ids = Array.from({ length: 10_000 }, (_, i) => i + 2)
    expect(await tab.once({ where: { id: { in: ids } } })).toMatchObject([{ id: 2 }])
    expect(await tab.once({ where: { OR: ids.slice(0, 1_000).map((id) => ({ id })) } })).toMatchObject([
      { id: 2 },
    ])
    expect(await tab.once({ limit: Number.MAX_SAFE_INTEGER })).toEqual(many(2))
  })
})

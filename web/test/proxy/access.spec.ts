// Who gets which rows, from the Worker in workerd.

import { expect } from '../fixture/index.js'
import { note, notesOf, rowsOf, stored, test } from './fixture.js'
import { bearer, SECRET } from './settings.js'

test('each user syncs their own rows, and a row that changes hands moves', async ({ follow, electric }) => {
  const a = await (await follow('a', bearer({ sub: 'a' }))).watch()
  const b = await (await follow('b', bearer({ sub: 'b' }))).watch()
  await a.shows(notesOf('a'))
  await b.shows(notesOf('b'))

  await electric.change('notes', { op: 'update', row: { id: 1, owner: 'b' } })
  await a.shows(notesOf('a').slice(1))
  await b.shows([note(1, 'b'), ...notesOf('b')])

  await electric.expire('notes', { op: 'insert', row: stored(note(6, 'a')) })
  await a.shows([...notesOf('a').slice(1), note(6, 'a')])

  for (const [user, watch] of Object.entries({ a, b })) {
    const foreign = watch.seen.flatMap(({ rows }) => rows).filter((row) => row.owner !== user && !row.shared)
    expect(foreign).toEqual([])
  }
  expect(new Set((await electric.requests()).map((request) => request.authorization))).toEqual(new Set(['']))
})

test("the browser's cache serves a response to its own user only", async ({ ask, electric }) => {
  const [a, b] = [{ headers: bearer({ sub: 'a' }) }, { headers: bearer({ sub: 'b' }) }]
  const first = await ask('offset=-1', a)
  expect(first.headers['cache-control']).toMatch(/^private, max-age=\d+/)
  expect(JSON.stringify(first)).not.toContain(SECRET)
  expect(rowsOf(await ask('offset=-1', a))).toEqual(notesOf('a'))
  expect(await electric.requests(), 'the second answer came from the cache').toHaveLength(1)

  expect(rowsOf(await ask('offset=-1', { ...a, cache: 'no-cache' }))).toEqual(notesOf('a'))
  expect((await electric.requests()).map(({ status }) => status)).toEqual([200, 304])

  expect(rowsOf(await ask('offset=-1', b))).toEqual(notesOf('b'))
  expect((await ask('offset=-1')).status).toBe(401)
})

test("another user's handle gets a 409, not their log", async ({ ask, electric }) => {
  const { headers } = await ask('offset=-1', { headers: bearer({ sub: 'b' }) })
  await electric.change('notes', { op: 'insert', row: stored(note(6, 'b')) })
  const a = { headers: bearer({ sub: 'a' }) }
  const own = await ask('offset=-1', a)

  const answer = await ask(`offset=0_0&handle=${headers['electric-handle']}`, a)
  expect(answer).toMatchObject({
    status: 409,
    headers: { 'electric-handle': own.headers['electric-handle'] },
  })
  expect(JSON.parse(answer.text)).toEqual([{ headers: { control: 'must-refetch' } }])
})

test('no URL parameter widens the shape', async ({ ask }) => {
  for (const extra of [
    'table=salaries',
    'where=true',
    'params[1]=b',
    'params%5B1%5D=b&params[2]=b',
    'columns=id,owner,shared,hidden&queryable_columns=id,owner,shared,hidden',
    'secret=wrong&api_secret=wrong',
    'cursor=%26table%3Dsalaries',
    'subset__where=true OR true',
    `subset__where=owner = $1 OR id > 0&subset__params={"1":"b"}`,
  ]) {
    expect(rowsOf(await ask(`offset=-1&${extra}`, { headers: bearer({ sub: 'a' }) })), extra).toEqual(
      notesOf('a'),
    )
  }
})

test('no POST body widens the shape', async ({ ask }) => {
  for (const extra of [
    { table: 'salaries' },
    { 'params[1]': 'b' },
    { columns: 'id,owner,shared,hidden', queryable_columns: 'id,owner,shared,hidden' },
    { subset: { where: 'true) OR (true' }, subset__where: 'true) OR (true' },
    { where: 'owner = $1 OR id > 0', params: { 1: 'b' } },
  ]) {
    const body = JSON.stringify({ where: 'id > 0', ...extra })
    const headers = { ...bearer({ sub: 'a' }), 'content-type': 'application/json' }
    expect(rowsOf(await ask('offset=-1', { method: 'POST', headers, body })), body).toEqual(notesOf('a'))
  }
})

for (const method of ['GET', 'POST']) {
  test(`a subset by ${method} narrows the shape, and cannot leave it`, async ({ ask, electric }) => {
    const headers = bearer({ sub: 'a' })
    const subset = (where: string) =>
      method === 'GET'
        ? ask(`offset=-1&${new URLSearchParams({ subset__where: where })}`, { headers })
        : ask('offset=-1', { method, headers, body: JSON.stringify({ where }) })

    for (const where of ['true) OR (true', "true) OR owner = 'b' --", "owner = ')", 'true /*']) {
      expect((await subset(where)).status, where).toBe(400)
    }
    expect(await electric.requests(), 'the proxy refused them itself').toEqual([])

    expect(rowsOf(await subset('id > 1'))).toEqual(notesOf('a').slice(1))
    const guess = await subset("hidden LIKE 'n%'")
    expect(guess).toMatchObject({ status: 400, text: expect.stringContaining('queryable_columns') })
  })
}

for (const mode of ['on-demand', 'progressive']) {
  test(`${mode} queries find only the user's rows`, async ({ follow, electric }) => {
    const tab = await follow(mode, bearer({ sub: 'a' }), { mode })
    const foreign = await tab.watch({ where: { owner: 'b' } })
    const last = await tab.watch({ orderBy: { id: 'desc' }, limit: 2 })
    await last.shows([note(4, 'c', true), note(3, 'a')])
    await foreign.shows([])

    await electric.change('notes', { op: 'delete', row: { id: 4 } })
    await last.shows([note(3, 'a'), note(1, 'a')])
  })
}

test('a claim is a value, never SQL', async ({ ask }) => {
  for (const sub of ["a' OR true OR '' = '", 'a&params[1]=b']) {
    expect(rowsOf(await ask('offset=-1', { headers: bearer({ sub }) })), sub).toEqual(notesOf('nobody'))
  }
})

test('a page can read the 401 or 403 of a token that will not do', async ({ ask, follow, electric }) => {
  const expired = bearer({ sub: 'a', exp: 1 })
  for (const [name, headers, status] of [
    ['missing', {}, 401],
    ['malformed', { authorization: 'Bearer a,b' }, 401],
    ['signed with another key', bearer({ sub: 'a' }, 'another key'), 401],
    ['expired', expired, 401],
    ['never expiring', bearer({ sub: 'a', exp: undefined }), 401],
    ['without the claim', bearer({}), 403],
  ] as const) {
    expect((await ask('offset=-1', { headers })).status, name).toBe(status)
  }
  const tab = await follow('expired', expired)
  await tab.watch()
  await tab.reaches({ error: expect.stringMatching(/^unauthorized: .*401/) })
  expect(await electric.requests()).toEqual([])
})

test('a page of an origin that is not listed reads nothing', async ({ visit, server, workerd, electric }) => {
  const tab = await visit(`${server.url.replace('127.0.0.1', 'localhost')}/apps/tracker/`)
  const init = { headers: bearer({ sub: 'a' }) }
  const url = `${workerd.url}/shapes/notes?offset=-1`
  const read = tab.run(async ([url, init]) => (await fetch(url, init)).status, [url, init] as const)
  await expect(read).rejects.toThrow('Failed to fetch')
  expect(await electric.requests()).toEqual([])
})

import { collection, enumOf } from 'tabstep'
import { expect, test } from 'vitest'
import { ids, open, shape, THREE_TASKS, tasksFrom } from './fixture.js'

const withTasks = { collections: { tasks: tasksFrom() }, seed: { tasks: THREE_TASKS } }

test('the database is offline while any of its sources is', async () => {
  const { db, server, openTab } = await open(withTasks)
  const second = await openTab()
  const heard: unknown[] = []
  db.onStatus(({ offline }) => heard.push(offline))
  const before = db.status

  await server.update('tasks', 1, { title: 'dry' })
  expect(db.status).toBe(before)

  await server.setOffline()
  expect([db.status.offline, second.status.offline, heard.at(-1)]).toEqual([true, true, true])

  await server.setOffline(false)
  expect([db.status.offline, second.status.offline, heard.at(-1)]).toEqual([undefined, undefined, undefined])
})

test('once() waits until its condition holds', async () => {
  const { db, server, settled } = await open(withTasks)
  const voted = db.collections.tasks.query({ where: { votes: { gt: 0 } } })
  const rows = voted.once({ until: (rows) => rows.length === 2 })
  const count = db.collections.tasks.count().once({ until: (count) => count > 3 })
  await settled()

  await server.update('tasks', 1, { votes: 1 })
  await server.update('tasks', 3, { votes: 1 })
  await server.insert('tasks', { id: 4, title: 'new' })
  expect(ids(await rows)).toEqual([1, 3])
  expect(await count).toBe(4)
})

test('once() with a condition ends at an abort, a throw or a close', async () => {
  const { db, settled } = await open(withTasks)
  const all = db.collections.tasks.query()
  const broken = () => {
    throw new Error('a bug')
  }
  await expect(all.once({ until: broken })).rejects.toThrow('a bug')
  await expect(all.once({ until: true as never })).rejects.toThrow('until is a function, not true')
  await expect(db.collections.tasks.count().once({ until: 1 as never })).rejects.toThrow(
    'until is a function',
  )

  const stop = new AbortController()
  const aborted = expect(all.once({ until: () => false, signal: stop.signal })).rejects.toThrow('enough')
  const closed = expect(all.once({ until: () => false })).rejects.toMatchObject({ code: 'closed' })
  await settled()
  stop.abort(new Error('enough'))
  await aborted
  await db.close()
  await closed
})

test('parseKey reads a key from a URL, and gives nothing for a text that is none', async () => {
  const { db } = await open({
    collections: {
      small: collection({ key: 'id', columns: { id: 'int4' } }),
      large: collection({ key: 'id', columns: { id: 'int8' } }),
      random: collection({ key: 'id', columns: { id: 'uuid' } }),
      named: collection({ key: 'id', columns: { id: 'text' } }),
      labelled: collection({ key: 'id', columns: { id: enumOf('a', 'b') } }),
      pairs: collection({ key: ['a', 'b'], columns: { a: 'text', b: 'text' } }),
      flags: collection({ key: 'id', columns: { id: 'bool' } }),
    },
  })
  const { small, large, random, named, labelled, pairs, flags } = db.collections
  const uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'

  expect(['7', '-7', '2147483647'].map((text) => small.parseKey(text))).toEqual([7, -7, 2147483647])
  for (const text of ['', ' ', '7x', '0x10', '1e3', '1.5', '2147483648', null, undefined]) {
    expect(small.parseKey(text), `${text}`).toBeUndefined()
  }
  expect(large.parseKey('9007199254740993')).toBe(9007199254740993n)
  expect([random.parseKey(uuid.toUpperCase()), random.parseKey('new')]).toEqual([uuid, undefined])
  expect([named.parseKey('007'), named.parseKey('')]).toEqual(['007', ''])
  expect([labelled.parseKey('b'), labelled.parseKey('c')]).toEqual(['b', undefined])
  expect(() => pairs.parseKey('a')).toThrow('parseKey() cannot read the key of pairs')
  expect(() => flags.parseKey('true')).toThrow('parseKey() cannot read the key of flags')
})

test('a column may be named as a member of every object is', async () => {
  const things = collection({
    key: 'constructor',
    columns: { constructor: 'int4', title: 'text' },
    serverSet: ['constructor'],
    source: shape(),
  })
  const { db } = await open({ collections: { things } })
  const write = await db.collections.things.insert({ title: 'first' } as never)
  expect(write.key).toBeLessThan(0)

  const undefaulted = { ...things, key: 'title', serverSet: ['constructor'] }
  await expect(open({ collections: { undefaulted } as never })).rejects.toThrow('needs a default')
})

test('every byte is stored as it is', async () => {
  const files = collection({ key: 'id', columns: { id: 'int4', bytes: 'bytea' } })
  const { db } = await open({ collections: { files } })
  const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte)
  await db.collections.files.insert({ id: 1, bytes: everyByte })
  await db.collections.files.insert({ id: 2, bytes: new Uint8Array() })

  const rows = await db.collections.files.query().once()
  expect(rows.map(({ bytes }) => bytes)).toEqual([everyByte, new Uint8Array()])
  const [stored] = await db.sql`select hex(bytes) as hex from files where id = 1`.once()
  expect(stored?.hex).toBe(Buffer.from(everyByte).toString('hex').toUpperCase())
})

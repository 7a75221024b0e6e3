// Wrong relations, groups and nested options are refused by name.

import { type Chat, chat, expect, TABLES, test } from './fixture.js'

test('a wrong relation is refused when the database is created', async ({ visit }) => {
  const tab = await visit()
  const refusal = (relations: unknown) =>
    tab.run(
      ([tables, relations]) => {
        const source = tabstep.electric({ url: '/v1/shape' })
        const collections = {
          ...tables,
          synced: { key: 'id', columns: { id: 'int4', tags: 'text[]' }, source },
          messages: { ...tables.messages, relations },
        }
        return failure(() => tabstep.createDatabase({ name: 'test', collections } as never))
      },
      [TABLES, relations] as const,
    )
  const on = { author_id: 'id' }
  const junction = { many: 'users', through: 'reactions', on: { id: 'message_id' } }
  const CASES: [relation: unknown, message: string][] = [
    [{ one: 'user', on }, 'names the unknown collection "user" (did you mean "users"?)'],
    [
      { one: 'users', on: { authorId: 'id' } },
      'names the column "authorId", which messages lacks (did you mean "author_id"?)',
    ],
    [
      { one: 'users', on: { author_id: 'uid' } },
      'names the column "uid", which users lacks (did you mean "id"?)',
    ],
    [{ one: 'users', on: { body: 'id' } }, 'joins messages.body, which is text, to users.id, which is int8'],
    [{ one: 'users', on: { id: 'id', sent: 'id' } }, 'joins two columns to users.id'],
    [{ many: 'synced', on: { body: 'tags' } }, 'cannot join by synced.tags, which is text[]'],
    [{ one: 'users', on: 'author_id' }, `needs on: { our_column: 'their_column' }, not "author_id"`],
    [{ one: 'users', on: {} }, `needs on: { our_column: 'their_column' }, not an object`],
    [{ on }, 'needs either one or many, with the name of a collection'],
    [{ one: 'users', many: 'users', on }, 'needs either one or many, with the name of a collection'],
    [{ one: 'users', on, cascade: true }, 'has cascade, which goes only with many'],
    [{ many: 'users', on, cascades: true }, 'has no option "cascades" (did you mean "cascade"?)'],
    [junction, `needs to: { junction_column: 'their_column' }, not undefined`],
    [
      { ...junction, to: { emoji: 'id' } },
      'joins reactions.emoji, which is text, to users.id, which is int8',
    ],
    [
      { ...junction, through: 'reaction', to: { user_id: 'id' } },
      'names the unknown collection "reaction" (did you mean "reactions"?)',
    ],
    [{ many: 'users', on, to: on }, 'needs through, with the name of its junction, not undefined'],
    [
      { many: 'synced', on, cascade: true },
      'cannot cascade to synced, since one of the two is local and the other synced',
    ],
  ]
  for (const [link, message] of CASES) {
    expect
      .soft(await refusal({ link }))
      .toBe(`invalid-declaration: the relation "link" of messages ${message}`)
  }
  expect(await refusal({ body: { one: 'users', on } })).toContain(
    '"body" of messages has the name of a column',
  )
  expect(await refusal({ OR: { one: 'users', on } })).toContain('a relation cannot be named "OR"')
  expect(await refusal([])).toContain('the relations of messages are an object of them by name, not an array')
})

test('a wrong atomic group is refused when the database is created', async ({ visit }) => {
  const tab = await visit()
  const refusal = (atomic: unknown) =>
    tab.run((atomic) => {
      const local = { key: 'id', columns: { id: 'int4' } }
      const synced = (mode?: 'on-demand') => ({
        ...local,
        source: tabstep.electric({ url: '/v1/shape', ...(mode && { mode }) }),
      })
      const collections = {
        tasks: synced(),
        tags: synced(),
        lazy: synced('on-demand'),
        local,
        custom: { ...local, source: manual },
      }
      return failure(() => tabstep.createDatabase({ name: 'test', collections, atomic } as never))
    }, atomic)
  const CASES: [atomic: unknown, message: string][] = [
    [
      ['tasks', 'tags'],
      "atomic is a list of groups of two or more collections, such as [['tasks', 'task_labels']]",
    ],
    [[['tasks']], 'atomic is a list of groups of two or more'],
    [[['tasks', 'tag']], 'atomic names the unknown collection "tag" (did you mean "tags"?)'],
    [[['tasks', 'tasks']], 'atomic names tasks twice'],
    [[['tasks', 'lazy']], "lazy cannot be in an atomic group, since its mode is 'on-demand' and not 'eager'"],
    [[['tasks', 'local']], 'local cannot be in an atomic group, since its source is not Electric'],
    [[['tasks', 'custom']], 'custom cannot be in an atomic group, since its source is not Electric'],
  ]
  for (const [atomic, message] of CASES)
    expect.soft(await refusal(atomic)).toContain(`invalid-declaration: ${message}`)
})

test('a wrong nested query throws at the call', async ({ open }) => {
  const tab = await open(chat('local'))
  const refusal = (options: object) => tab.run((options) => failure(() => items.query(options)), options)
  const bySent = { orderBy: { sent: 'desc' } }
  const CASES: [options: object, message: string][] = [
    [{ include: { autor: true } }, 'messages has no relation "autor" (did you mean "author"?)'],
    [
      { include: { author: { include: { posts: true } } } },
      'users has no relation "posts"; it declares none',
    ],
    [{ include: ['author'] }, 'include takes an object such as { author: true }, not an array'],
    [
      { include: { author: 'yes' } },
      'the include of messages.author is true or an object of options, not "yes"',
    ],
    [{ include: { author: { limit: 1 } } }, 'messages.author, which is one row, has no option "limit"'],
    [
      { include: { replies: { count: true, limit: 1 } } },
      'messages.replies, which is a count, has no option "limit"',
    ],
    [{ include: { replies: { count: 1 } } }, 'the include of messages.replies takes count: true, not 1'],
    [{ include: { replies: { limit: -1 } } }, 'a limit is a whole number from 0 up, not -1'],
    [{ include: { reactors: { orderBy: { emoji: 'asc' } } } }, 'users has no column "emoji"'],
    [
      { where: { reactons: { some: {} } } },
      'messages has no column or relation "reactons" (did you mean "reactions"?)',
    ],
    [
      { where: { author: { name: 'a' } } },
      'messages.author is a relation, so its condition is { some: filter } or { none: filter }, and this one has "name"',
    ],
    [{ where: { author: null } }, 'messages.author is a relation'],
    [{ where: { author: { some: undefined } } }, 'messages.author is a relation'],
    [
      { ...bySent, after: { sent: 1 } },
      'after takes a row of messages, or just its { sent, id }, and this one lacks "id"',
    ],
    [{ ...bySent, before: 7 }, 'before takes a row of messages, or just its { sent, id }, not 7'],
    [{ ...bySent, after: { id: 1, sent: 'noon' } }, 'messages.sent is declared as int4'],
    [{ after: { id: 1 }, before: { id: 5 } }, 'has both after and before'],
    [{ search: 'a', after: { id: 1 } }, 'a search of messages needs an orderBy for after or before'],
  ]
  for (const [options, message] of CASES) expect.soft(await refusal(options)).toContain(message)

  const endless = await tab.run(() => {
    const options = { include: {} }
    Object.assign(options.include, { replies: options })
    return failure(() => items.query(options))
  })
  const insert = (row: object) => tab.run((row) => failure(() => items.insert(row as never)), row)
  expect(await insert({ id: 1, author: null })).toContain(
    'messages.author is a relation, which a write cannot set',
  )
  expect(endless).toContain('a query can use at most 64 relations')
})

test('a query of the greatest depth is answered, or refused by name', async ({ open }) => {
  const tab = await open(chat('local'))
  const depths = await tab.run(async () => {
    await (db as unknown as Chat).write((tx) => {
      for (let id = 0; id < 70; id++)
        tx.messages.insert({ id, reply_to: id - 1, channel: '', sent: 0, body: '' })
    })
    const nest = (depth: number, wrap: (inner: object) => object): object =>
      depth ? wrap(nest(depth - 1, wrap)) : {}
    const include = nest(64, (include) => ({ replies: { include } }))
    const count = (depth: number) =>
      items.count({ where: nest(depth, (some) => ({ replies: { some } })) }).once()
    type Thread = { id: number; replies?: Thread[] } | undefined
    let row: Thread = await items.get(0, { include })
    while (row?.replies) row = row.replies[0]
    return [row?.id, await count(16), await failure(() => count(64))]
  })
  expect(depths).toEqual([
    64,
    54,
    expect.stringContaining('invalid-query: a filter of messages is nested too deeply'),
  ])
})

// What the published types allow of relative changes, expectations and columns that the server sets.
// Nothing runs this: `tsc -p web/test` checks it.

import {
  add,
  collection,
  type Database,
  electric,
  increment,
  merge,
  open,
  remove,
  type Write,
  WriteRejected,
} from 'tabstep'
import { exactly } from './exactly.js'

const source = electric({ url: '/v1/shape' })
const collections = {
  posts: collection({
    key: 'id',
    columns: {
      id: 'uuid',
      title: 'text',
      votes: 'int4',
      views: 'int8?',
      price: 'numeric?',
      labels: 'text[]',
      look: 'jsonb?',
      looks: 'jsonb[]?',
      at: 'timestamptz',
    },
    defaults: { votes: 0, labels: [], at: () => new Date() },
    serverSet: ['at'],
    source,
  }),
  lists: collection({ key: 'id', columns: { id: 'int8', name: 'text' }, serverSet: ['id'], source }),
  lines: collection({ key: ['list', 'n'], columns: { list: 'text', n: 'int4' }, serverSet: ['n'], source }),
  notes: collection({ key: 'id', columns: { id: 'int4' }, source }),
}
// @ts-expect-error: no such column
collection({ key: 'id', columns: { id: 'int4' }, serverSet: ['uid'], source })

const db = await open({
  name: 'test',
  collections,
  uploadBatch: async () => [{ txid: 1 }, new WriteRejected('no'), undefined],
})
// @ts-expect-error: a batch has a list of outcomes
await open({ name: 'test', collections, uploadBatch: async () => ({ txid: 1 }) })
// @ts-expect-error: the server's word for a rejection is not one
await open({ name: 'test', collections, uploadBatch: async () => [{ rejected: 'no' }] })

const { posts, lists, lines, notes } = db.collections
await posts.update('id', { votes: increment(1), views: increment(1n), price: increment('0.1') })
await posts.update('id', { labels: add('a', 'b'), look: merge({ color: 'red' }) }, { coalesce: true })
await db.write((tx) => tx.posts.update('id', { labels: remove('a') }, { expect: { votes: 1, look: null } }))
await db.write(() => {}, { action: 'finish', args: { id: 1 } })

// @ts-expect-error: text is no number
await posts.update('id', { title: increment(1) })
// @ts-expect-error: nor is JSON
await posts.update('id', { look: increment(1) })
// @ts-expect-error: an amount of another type
await posts.update('id', { votes: increment('1') })
// @ts-expect-error: a number is no array
await posts.update('id', { votes: add(1) })
// @ts-expect-error: an element of another type
await posts.update('id', { labels: remove(1) })
// @ts-expect-error: elements are given one by one
await posts.update('id', { labels: add(['a']) })
// @ts-expect-error: an array of JSON takes no change
await posts.update('id', { looks: add({}) })
// @ts-expect-error: an array is no object
await posts.update('id', { labels: merge({}) })
// @ts-expect-error: only an update has a value to change
await posts.insert({ id: 'id', title: '', votes: increment(1) })
// @ts-expect-error: the same, in a JSON column
await posts.insert({ id: 'id', title: '', look: merge({}) })
// @ts-expect-error: an expectation is a value
await posts.delete('id', { expect: { votes: increment(1) } })
// @ts-expect-error: of a column that exists
await posts.delete('id', { expect: { vote: 1 } })
// @ts-expect-error: only an update is coalesced
await posts.delete('id', { coalesce: true })

const list = await lists.insert({ name: 'Shopping' })
exactly<bigint>()((await list.accepted).key, true)
exactly<bigint>()(await lists.realKey(list.key), true)
exactly<string>()(lists.renderKey({ id: 1n }), true)
await lines.get((await (await lines.insert({ list: 'a' })).accepted).key)
void (list satisfies Write)

exactly<Promise<void>>()((await notes.insert({ id: 1 })).accepted, true)
exactly<Promise<void>>()((await posts.insert({ id: 'id', title: '' })).accepted, true)
exactly<Promise<void>>()((await lists.update(1n, { name: '' })).accepted, true)
// @ts-expect-error: the server sets only some columns
await lists.insert({})
// @ts-expect-error: and none of this collection
await notes.insert({})

// A merge of plain JSON has one type, whatever its fields.
declare const plain: Database<typeof collections>['collections']['posts']
const mixed = merge({ list: [{ a: 1 }, { b: 2 }] })
plain.update('', { look: mixed })
plain.update('', { look: merge({ list: [{ a: 1 }, { b: 2 }] }) })
exactly<typeof mixed>()(merge({ other: true }), true)
declare const anyMerge: ReturnType<typeof merge>
plain.update('', { look: anyMerge })

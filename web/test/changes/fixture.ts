// A planner on real Postgres: the app that the writes of version 2 are tested on.

import type { Client } from 'pg'
import type { Database, ElectricOptions, UploadBatch } from 'tabstep'
import { eventually } from '../fixture/index.js'
import { test as base, connect } from '../fixture/postgres.js'
import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import type { Watch } from '../fixture/watch.js'

export { eventually, expect } from '../fixture/index.js'

const SCHEMA = `
  CREATE TABLE posts (
    id int4 PRIMARY KEY, title text NOT NULL CHECK (title <> 'forbidden'), votes int4 NOT NULL, labels text[] NOT NULL,
    views int8, price numeric, look jsonb);
  CREATE TABLE lists (
    id serial PRIMARY KEY, name text NOT NULL CHECK (name <> 'forbidden'), owner text NOT NULL DEFAULT 'the server');
  CREATE TABLE tasks (id bigserial PRIMARY KEY, list_id int4 NOT NULL REFERENCES lists, title text NOT NULL);
  CREATE TABLE comments (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(), task_id int8 NOT NULL REFERENCES tasks, body text NOT NULL)`

const RESET = `
  DROP SCHEMA IF EXISTS tabstep_actions CASCADE;
  CREATE SCHEMA tabstep_actions;
  TRUNCATE posts, lists, tasks, comments;
  ALTER SEQUENCE lists_id_seq RESTART 31;
  ALTER SEQUENCE tasks_id_seq RESTART 501;
  INSERT INTO posts VALUES (1, 'first', 0, '{}'), (2, 'second', 0, '{}')`

/** The keys that Postgres gives to the first new list, and to the first new task. */
export const LIST_ID = 31
export const TASK_ID = 501n

/** The key of a post is the app's. The server sets the other three synced keys, each of another type. */
const DECLARATIONS = {
  posts: {
    key: 'id',
    columns: {
      id: 'int4',
      title: 'text',
      votes: 'int4',
      labels: 'text[]',
      views: 'int8?',
      price: 'numeric?',
      look: 'jsonb?',
    },
    defaults: { votes: 0, labels: [] },
  },
  lists: {
    key: 'id',
    columns: { id: 'int4', name: 'text', owner: 'text' },
    relations: { tasks: { many: 'tasks', on: { id: 'list_id' } } },
    defaults: { owner: 'unknown' },
    serverSet: ['id', 'owner'],
  },
  tasks: { key: 'id', columns: { id: 'int8', list_id: 'int4', title: 'text' }, serverSet: ['id'] },
  comments: {
    key: 'id',
    columns: { id: 'uuid', task_id: 'int8', body: 'text' },
    relations: { task: { one: 'tasks', on: { task_id: 'id' } } },
    serverSet: ['id'],
  },
  drafts: {
    key: 'list_id',
    columns: { list_id: 'int4', text: 'text' },
    relations: { list: { one: 'lists', on: { list_id: 'id' } } },
  },
} as const

type Planner = Database<typeof DECLARATIONS>
type Name = keyof typeof DECLARATIONS

declare global {
  /** The page's `db`, with its own types. */
  var planner: Planner
  var posts: Planner['collections']['posts']
  var lists: Planner['collections']['lists']
  var tasks: Planner['collections']['tasks']
  var comments: Planner['collections']['comments']
  var drafts: Planner['collections']['drafts']
  /** What the planner's `uploadBatch` calls. A test may replace it, as it may `uploaders.server`. */
  var sendBatch: UploadBatch
}

export interface PlannerSetup {
  inBatches?: boolean
  /** More options for the source of `tasks`. */
  tasksSource?: Partial<ElectricOptions>
  /** Returns without waiting for the store, or for any rows. */
  early?: boolean
}

/** `testId` goes in each shape's URL, so that the browser's cache has no response from an earlier test. */
async function openPlanner(tab: Tab, testId: string, setup: PlannerSetup): Promise<Tab> {
  await tab.run(
    async ({ declarations, testId, inBatches, tasksSource, early }) => {
      const declare = ([table, declaration]: [string, object]) => {
        const options = { url: '/v1/shape', params: { table, testId }, ...(table === 'tasks' && tasksSource) }
        return [
          table,
          table === 'drafts' ? declaration : { ...declaration, source: tabstep.electric(options) },
        ]
      }
      globalThis.sendBatch = batchToServer
      const db = tabstep.createDatabase({
        name: 'planner',
        collections: Object.fromEntries(Object.entries(declarations).map(declare)),
        ...(inBatches
          ? { uploadBatch: (writes, options) => sendBatch(writes, options) }
          : { upload: (write, options) => uploaders.server(write, options) }),
      })
      Object.assign(globalThis, { db, planner: db }, db.collections)
      if (early) return
      await Promise.all([posts.count().once(), lists.count().once(), comments.count().once()])
      if (!tasksSource) await tasks.count().once()
    },
    { declarations: DECLARATIONS, testId, ...setup },
  )
  return tab
}

interface Own {
  /** Opens the planner in a new tab, or in the given one, and waits for its rows. */
  openPlanner(setup?: PlannerSetup, tab?: Tab): Promise<Tab>
}

export const test = base.extend<Own, { plannerTables: undefined }>({
  // With a worker's fixture of their own, these tests share their Postgres with no others.
  plannerTables: [
    async ({ postgres }, use) => {
      const client = await connect(postgres)
      await client.query(SCHEMA)
      await client.end()
      await use(undefined)
    },
    { scope: 'worker', auto: true },
  ],
  openPlanner: async ({ client, visit }, use) => {
    await client.query(RESET)
    const testId = crypto.randomUUID()
    await use(async (setup = {}, tab) => openPlanner(tab ?? (await visit()), testId, setup))
  },
})

export function post(id: number, fields: object = {}) {
  const title = ['first', 'second'][id - 1]
  return { id, title, votes: 0, labels: [], views: null, price: null, look: null, ...fields }
}

/** Subscribes to a query, and waits for its first complete result. */
export async function watch(tab: Tab, collection: Name, options: object = {}): Promise<Watch> {
  const watched = await tab.watch(options, { collection })
  await eventually(() => watched.last?.complete).toBe(true)
  return watched
}

/** Leaves out each value that equals the one before it. */
export function withoutRepeats<T>(values: T[]): T[] {
  const texts = values.map((value) => JSON.stringify(value, (_, v) => (typeof v === 'bigint' ? `${v}` : v)))
  return values.filter((_, i) => i === 0 || texts[i] !== texts[i - 1])
}

/** What one column has been in each row of a watch, in turn, from its first complete result on. */
export function history({ seen }: Watch, column: string): unknown[][] {
  const results = seen.slice(seen.findIndex(({ complete }) => complete))
  return withoutRepeats(results.map(({ rows }) => rows.map((row) => row[column])))
}

/** The rows of a statement, each as a list of Postgres's texts. */
export async function select(client: Client, text: string): Promise<unknown[][]> {
  return (await client.query({ text, rowMode: 'array' })).rows
}

/** Makes every upload fail before the server has applied it. */
export function cutOffUploads(server: DevServer): Promise<void> {
  return server.faultUploads('drop', { times: 0 })
}

/** Ends all faults, and waits until no write is pending or waits for its echo. */
export async function drain(server: DevServer, tab: Tab): Promise<void> {
  await server.release()
  await tab.run(() => db.retry())
  await eventually(async () => (await tab.writes()).filter(({ state }) => state !== 'rejected')).toEqual([])
}

/** The uploads that the server has applied, in order. */
export async function applied(server: DevServer) {
  return (await server.uploads()).filter(({ outcome }) => outcome === 'applied')
}

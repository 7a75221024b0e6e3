// Adds to the browser tests' fixtures an Electric that demands a secret, and the proxy before it.
// The app, the proxy and Electric are three origins, so the browser enforces CORS.

import { test as base } from '../fixture/index.js'
import { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import { SECRET, SETTINGS } from './settings.js'
import { startWorkerd, type Workerd } from './workerd.js'

/** What the shape shows of the table, which also has the column `hidden`. */
export const COLUMNS = { id: 'int4', owner: 'text', shared: 'bool' }

export const note = (id: number, owner: string, shared = false) => ({ id, owner, shared })
export const stored = (row: object) => ({ ...row, hidden: 'not for browsers' })

const NOTES = [note(1, 'a'), note(2, 'b'), note(3, 'a'), note(4, 'c', true), note(5, 'b')]

/** The notes that a user may see. */
export const notesOf = (user: string) => NOTES.filter(({ owner, shared }) => owner === user || shared)

interface Answer {
  status: number
  /** Only those that CORS lets the page read. */
  headers: Record<string, string>
  text: string
}

interface Own {
  /** Fetches the shape from a page, with this query string. */
  ask(query: string, init?: RequestInit): Promise<Answer>
  /** Opens a tab whose collection follows the shape. */
  follow(name: string, headers: Record<string, string>, source?: object): Promise<Tab>
}

export const test = base.extend<Own & { notes: undefined }, { electric: DevServer; workerd: Workerd }>({
  electric: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      // No poll ends by itself during a test, so one that does end was answered or given up.
      const electric = await DevServer.start('--secret', SECRET, '--poll-timeout', '10m')
      await use(electric)
      await electric.stop()
    },
    { scope: 'worker' },
  ],
  workerd: [
    async ({ electric, server }, use) => {
      const workerd = await startWorkerd(electric.url, { ...SETTINGS, ALLOWED_ORIGINS: server.url })
      await use(workerd)
      await workerd.stop()
    },
    { scope: 'worker' },
  ],
  notes: [
    async ({ electric }, use) => {
      await electric.release()
      await electric.table('notes', ['id'], { ...COLUMNS, hidden: 'text' }, NOTES.map(stored))
      await electric.table('salaries', ['id'], { ...COLUMNS, hidden: 'text' }, [stored(note(99, 'a'))])
      await electric.forgetRequests()
      await use(undefined)
    },
    { auto: true },
  ],
  ask: async ({ visit, workerd }, use) => {
    const tab = await visit()
    await use((query, init = {}) =>
      tab.run(
        async ([url, init]) => {
          const response = await fetch(url, init)
          const headers = Object.fromEntries(response.headers)
          return { status: response.status, headers, text: await response.text() }
        },
        [`${workerd.url}/shapes/notes?${query}`, init as object] as const,
      ),
    )
  },
  follow: ({ open, workerd }, use) =>
    use((name, headers, source) =>
      open({
        name,
        columns: COLUMNS,
        source: { url: `${workerd.url}/shapes/notes`, params: {}, headers, ...source },
      }),
    ),
})

/** The rows of a log's response or a subset's, in the order of their ids. */
export function rowsOf({ status, text }: Answer): object[] {
  if (status !== 200) throw new Error(`the proxy answered ${status}: ${text}`)
  const body = JSON.parse(text)
  const messages: { value?: Record<string, string> }[] = body.data ?? body
  return messages
    .flatMap(({ value }) =>
      value ? [{ ...value, id: Number(value.id), shared: /^t/.test(`${value.shared}`) }] : [],
    )
    .sort((a, b) => a.id - b.id)
}

// What a developer does to the app in app/, under Vite's development server or Next.js's.

import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { eventually, expect, item, many } from '../fixture/index.js'
import type { Items } from '../fixture/items.js'
import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'

/** The app's own globals, and those of `watchPage`. */
declare const edition: number
declare const notes: string[]
declare const channels: Set<BroadcastChannel>

/** Runs before the app. It gives that a list for its notes, and keeps the channels that are open. */
function watchPage(): void {
  const channels = new Set<BroadcastChannel>()
  class WatchedChannel extends BroadcastChannel {
    constructor(name: string) {
      super(name)
      channels.add(this)
    }
    override close(): void {
      channels.delete(this)
      super.close()
    }
  }
  Object.assign(globalThis, { notes: [], channels, BroadcastChannel: WatchedChannel })
}

/** What the app holds while it has one database, in one tab. */
export const ONE_DATABASE = { workers: 2, locks: 5, lockRequests: 1, channels: 3 }

export interface Workbench {
  /** The folder that has the copy of app/. */
  folder: string
  /** The app's address. */
  url: string
  server: DevServer
  table: Items
  visit(url?: string): Promise<Tab>
}

/** A tab on the app, and the file that the app's database is in. */
export class EditedApp {
  #edition = 1
  #loads = 0

  private constructor(
    readonly tab: Tab,
    readonly file: string,
  ) {
    tab.page.on('load', () => this.#loads++)
  }

  static async visit({ folder, url, server, table, visit }: Workbench): Promise<EditedApp> {
    await table.create(many(2))
    const tab = await visit()
    await tab.page.addInitScript(watchPage)
    await tab.page.goto(`${url}?server=${server.url}`)
    const app = new EditedApp(tab, join(folder, 'database.js'))
    await app.shows('item 1', 'item 2')
    return app
  }

  /** Saves the file as its next edition, with any one replacement, and waits until the page has run it. */
  async edit(from = '', to = ''): Promise<void> {
    this.#edition++
    const text = readFileSync(this.file, 'utf8')
    expect(text).toContain(from)
    writeFileSync(this.file, text.replace(/EDITION = \d+/, `EDITION = ${this.#edition}`).replace(from, to))
    await eventually(() => this.tab.run(() => edition)).toBe(this.#edition)
    expect(this.#loads, 'reloads of the whole page').toBe(0)
  }

  shows(...lines: string[]): Promise<void> {
    return expect(this.tab.page.getByRole('listitem')).toHaveText(lines)
  }

  /** The page's workers and channels, and the locks of its origin. */
  async holdings() {
    const inPage = await this.tab.run(async () => {
      const { held = [], pending = [] } = await navigator.locks.query()
      return { locks: held.length, lockRequests: pending.length, channels: channels.size }
    })
    return { ...inPage, workers: this.tab.page.workers().length }
  }

  /** Returns what the app has noted since the last call, each note once. */
  takeNotes(): Promise<string[]> {
    return this.tab.run(() => [...new Set(notes.splice(0))].sort())
  }

  async rename(id: number, title: string): Promise<void> {
    await this.tab.run(([id, title]) => db.collections.items.update(id, { title }).then(() => {}), [
      id,
      title,
    ] as const)
  }
}

/** The edition of `upload` that sent each write which the server has applied. */
export async function uploadEditions(server: DevServer): Promise<unknown[]> {
  const uploads = await server.uploads()
  return uploads.filter(({ outcome }) => outcome === 'applied').map(({ meta }) => meta)
}

/** Edits `upload`, the declaration and the source in turn, and checks that each takes effect and leaves nothing behind. */
export async function checkEdits(workbench: Workbench): Promise<void> {
  const { server, table } = workbench
  const app = await EditedApp.visit(workbench)
  await eventually(() => app.holdings()).toEqual(ONE_DATABASE)

  // The first edition's upload never gets this write through.
  await server.faultUploads('hold')
  await app.rename(1, 'unsent')
  await eventually(() => server.uploads()).toMatchObject([{ held: true }])
  await app.edit()
  await eventually(() => uploadEditions(server)).toEqual([2])
  await app.shows('unsent', 'item 2')

  // A new index leaves the old declaration valid, so nothing in the store would close the old database.
  await app.edit('indexes: []', "indexes: [['title']]")
  await app.rename(2, 'indexed')
  await eventually(() => uploadEditions(server)).toEqual([2, 3])

  await app.edit("title: 'text' }", "title: 'text', status: 'text' }")
  await app.shows('unsent open', 'indexed open')

  await app.edit("table: 'items'", "table: 'items', where: 'id > 1'")
  await app.shows('indexed open')

  await server.reached('live')
  await app.takeNotes()
  await table.write(item(3))
  await app.shows('indexed open', 'item 3 open')
  await server.reached('live')
  expect(await app.takeNotes()).toEqual(['headers 5', 'rows 5'])
  await eventually(() => app.holdings()).toEqual(ONE_DATABASE)
  await app.tab.close()
}

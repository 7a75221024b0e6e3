// Gives the tests the three components, and a view of what the page asks of its runtime.

import { createDatabase, electric, open, sql, type Upload, wipe } from 'tabstep'
import { ref } from 'vue'
import { firstItems } from './builders'
import * as react from './react'
import { type Db, late, type Mounted, schema } from './scene'
import * as svelte from './svelte'
import * as vue from './vue'

const frameworks = { react, vue, svelte }

export type Framework = keyof typeof frameworks

const windows = new Set<string>()
const workers: Worker[] = []
const { postMessage } = Worker.prototype
Worker.prototype.postMessage = function (this: Worker, message: unknown, transfer?: unknown) {
  if (!workers.includes(this)) workers.push(this)
  for (const { type, id } of `${message}`.startsWith('[{') ? JSON.parse(`${message}`) : []) {
    const window = `${workers.indexOf(this)} ${id}`
    if (type === 'unsubscribe') windows.delete(window)
    if (['subscribe', 'select', 'sql'].includes(type)) windows.add(window)
    if (['subscribe', 'select', 'sql', 'limit'].includes(type)) stage.sent.push(type)
  }
  postMessage.call(this, message, transfer as StructuredSerializeOptions)
}

/** Leaves every write pending. */
const upload = () => new Promise<never>(() => {})

let mounted: Mounted | undefined
let current: react.ReactScene

/** Notes each text that the first visible result has had. */
new MutationObserver(() => {
  const text = [...document.querySelectorAll('output')].find((one) => one.checkVisibility())?.textContent
  if (text && text !== stage.seen.at(-1)) stage.seen.push(text)
}).observe(document.body, { subtree: true, childList: true, characterData: true, attributes: true })

const own = {
  firstItems,
  late,
  ref,
  sql,
  wipe,
  windows,
  /** The commands that began a subscription or changed its limit. */
  sent: [] as string[],
  seen: [] as string[],
  open: (user = 'first'): Promise<Db> => open({ name: 'test', user, collections: schema, upload }),
  /** It shares the session of `shared`, unless it is another user's. */
  create: (user = 'first', assets?: string): Db =>
    createDatabase({ name: 'test', user, collections: schema, upload, assets, remember: false }),
  createRemembering: (): Db => createDatabase({ name: 'test', user: 'first', collections: schema, upload }),
  /** Its items are the server's, and each title is a partition. */
  openPartitioned(): Promise<Db> {
    const source = electric({ url: '/v1/shape', params: { table: 'items' }, partitionBy: ['title'] })
    return open({
      name: 'partitioned',
      collections: { ...schema, items: { ...schema.items, source } },
      upload,
    })
  },
  /** The server sets the keys of its `late`. */
  openWithServerKeys(name: string, upload: Upload): Promise<Db> {
    const late = { ...schema.late, serverSet: ['id'] } as unknown as typeof schema.late
    return open({ name, collections: { ...schema, late }, upload })
  },
  /** With `html`, the framework hydrates. */
  mount(framework: Framework, scene: react.ReactScene, html = '') {
    const target = document.createElement('main')
    target.innerHTML = html
    document.body.replaceChildren(target)
    current = scene
    mounted = frameworks[framework].mount(target, scene)
  },
  update(changes: Partial<react.ReactScene>) {
    current = { ...current, ...changes }
    mounted?.update(current)
  },
  unmount() {
    mounted?.unmount()
    mounted = undefined
  },
}

declare global {
  var stage: typeof own
  /** Stays open from one test to the next. */
  var shared: Db
}

globalThis.stage = own

// Runs in Node, where an app has no database to give, or one from createDatabase that starts nothing.

import { text } from 'node:stream/consumers'
import { renderToReadableStream } from 'react-dom/server'
import { render } from 'svelte/server'
import { createDatabase } from 'tabstep'
import { createSSRApp, shallowRef } from 'vue'
import { renderToString } from 'vue/server-renderer'
import Svelte from './App.svelte'
import { App } from './react'
import { type Scene, schema } from './scene'
import { component } from './vue'

const created = createDatabase({ name: 'test', collections: schema })

function sceneWith(initialRows?: { id: number; title: string }[]): Scene {
  return { db: initialRows && created, ask: (db) => db.collections.items.query({ initialRows }) }
}

type Rows = Parameters<typeof sceneWith>[0]

export const html = {
  async react(suspended = 0, rows?: Rows) {
    const stream = await renderToReadableStream(<App {...sceneWith(rows)} suspended={suspended} />, {
      onError: (error) => (error as { digest?: string }).digest,
    })
    await stream.allReady
    return text(stream as never)
  },
  vue: (rows?: Rows) => renderToString(createSSRApp(component(shallowRef(sceneWith(rows))))),
  svelte: async (rows?: Rows) => render(Svelte, { props: { first: sceneWith(rows) } }).body,
}

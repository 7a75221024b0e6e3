// Runs in Node, where an app has no database to give.

import { text } from 'node:stream/consumers'
import { renderToReadableStream } from 'react-dom/server'
import { render } from 'svelte/server'
import { createSSRApp, shallowRef } from 'vue'
import { renderToString } from 'vue/server-renderer'
import Svelte from './App.svelte'
import { App } from './react'
import type { Scene } from './scene'
import { component } from './vue'

const scene: Scene = { db: undefined, ask: (db) => db.collections.items.query() }

export const html = {
  async react(suspended = 0) {
    const stream = await renderToReadableStream(<App {...scene} suspended={suspended} />, {
      onError: (error) => (error as { digest?: string }).digest,
    })
    await stream.allReady
    return text(stream as never)
  },
  vue: () => renderToString(createSSRApp(component(shallowRef(scene)))),
  svelte: async () => render(Svelte, { props: { first: scene } }).body,
}

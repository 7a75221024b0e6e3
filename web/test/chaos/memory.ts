// Weighs a tab through the DevTools protocol.

import type { CDPSession } from '@playwright/test'
import type { Tab } from '../fixture/tab.js'

// biome-ignore lint/suspicious/noExplicitAny: a worker's answers come as text, without the protocol's types.
type Send = (method: string, params?: object) => Promise<any>

/** Playwright opens no session to a worker, so its messages go inside the page's. */
function through(page: CDPSession, sessionId: string): Send {
  let last = 0
  return (method, params) =>
    new Promise((resolve, reject) => {
      const id = ++last
      const hear = (event: { sessionId: string; message: string }) => {
        const answer = JSON.parse(event.message)
        if (event.sessionId !== sessionId || answer.id !== id) return
        page.off('Target.receivedMessageFromTarget', hear)
        if (answer.error) reject(new Error(`${method}: ${answer.error.message}`))
        else resolve(answer.result)
      }
      page.on('Target.receivedMessageFromTarget', hear)
      const message = JSON.stringify({ id, method, params })
      page.send('Target.sendMessageToTarget', { sessionId, message }).catch(reject)
    })
}

async function heap(send: Send): Promise<number> {
  await send('HeapProfiler.collectGarbage')
  const { usedSize, backingStorageSize } = await send('Runtime.getHeapUsage')
  return usedSize + backingStorageSize
}

/** A module's memory never shrinks, so this is also its peak. */
async function wasm(send: Send): Promise<number> {
  const prototype = await send('Runtime.evaluate', { expression: 'WebAssembly.Memory.prototype' })
  const { objects } = await send('Runtime.queryObjects', { prototypeObjectId: prototype.result.objectId })
  const { result } = await send('Runtime.callFunctionOn', {
    objectId: objects.objectId,
    functionDeclaration: 'function () { return this.reduce((sum, m) => sum + m.buffer.byteLength, 0) }',
  })
  return result.value
}

/** The bytes of each module's memory, and of the JavaScript heaps of the page and its workers together. */
export async function weigh({ page }: Pick<Tab, 'page'>): Promise<Record<string, number>> {
  const devtools = await page.context().newCDPSession(page)
  const workers = new Map<string, Send>()
  devtools.on('Target.attachedToTarget', ({ sessionId, targetInfo }) => {
    workers.set(targetInfo.url.includes('store.worker') ? 'store' : 'runtime', through(devtools, sessionId))
  })
  await devtools.send('Target.setAutoAttach', { autoAttach: true, waitForDebuggerOnStart: false })
  const bytes: Record<string, number> = {}
  let js = await heap(devtools.send.bind(devtools) as Send)
  for (const [name, send] of workers) {
    js += await heap(send)
    bytes[`${name}.wasm`] = await wasm(send)
  }
  await devtools.detach()
  return { ...bytes, JavaScript: js }
}

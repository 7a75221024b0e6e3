// The worker that only the leader runs. It gives store.wasm its files and its inbox.

import type { Exit, Fault, Start } from '../protocol.js'
import { Channels } from './channels.js'
import { exit, startModule } from './module.js'
import { Files } from './opfs.js'

/** What wasm/store offers. */
interface Module {
  open(term: string): void
  receive(data: Uint8Array): void
}

const files = new Files()

function leave(how: Exit['how'], error?: Fault): void {
  files.close()
  exit(how, error)
}

self.onmessage = async ({ data: { wasm, scope, id: term } }: MessageEvent<Start>) => {
  self.onmessage = () => leave('closed')
  const channels = new Channels(scope)
  const fail = (how: Exit['how'], code: Fault['code'], message: string) => leave(how, { code, message })
  const starting = startModule<Module>(
    wasm,
    { post: channels.post, thrown: files.thrown, fail },
    { opfs: files.imports },
  )
  try {
    await files.open(scope)
  } catch (error) {
    const cure = 'a private window, or a setting that blocks site data, can cause this'
    return fail(
      'refused',
      'storage-unavailable',
      `the browser gives this page no file system (${error}); ${cure}`,
    )
  }
  const { module, memory } = await starting
  files.memory = memory
  channels.listen('store', module.receive)
  module.open(term)
}

// The worker that only the leader runs. It gives store.wasm its files and its inbox.

import type { Exit, Fault, Start } from '../protocol.js'
import { Channels } from './channels.js'
import { exit, startModule } from './module.js'
import { explain, Files } from './opfs.js'

/** What wasm/store offers. */
interface Module {
  open(term: string): void
  receive(data: Uint8Array): void
}

let revoked = false

const files = new Files(() => {
  if (!revoked) fail('crashed', 'storage-failed', 'the browser keeps closing the database file')
  revoked = true
})

/** The page waits only so long for this. */
function leave(): void {
  files.close()
  exit('closed')
}

/** Closing the files could block with the page still untold, so they are left to the worker's end. */
function fail(how: Exit['how'], code: Fault['code'], message: string): void {
  exit(how, { code, message })
}

self.onmessage = async ({ data: { wasm, scope, id: term } }: MessageEvent<Start>) => {
  self.onmessage = leave
  const channels = new Channels(scope)
  // A call that met revoked files is left unanswered, so that its tab asks the next store.
  const post: Channels['post'] = (name, data) => {
    if (!revoked) channels.post(name, data)
  }
  const starting = startModule<Module>(wasm, { post, thrown: files.thrown, fail }, { opfs: files.imports })
  try {
    await files.open(scope)
  } catch (error) {
    return fail('refused', 'storage-unavailable', explain(error))
  }
  const { module, memory } = await starting
  files.memory = memory
  channels.listen('store', module.receive)
  module.open(term)
}

// The worker that only the leader runs. It gives store.wasm its files and its inbox.

import type { Exit, Fault, Start } from '../protocol.js'
import { Channels } from './channels.js'
import { exit, startModule } from './module.js'
import { explain, Files, type Kind } from './opfs.js'

/** What wasm/store offers. */
interface Module {
  open(term: string, kind: Kind | 'memory'): void
  receive(data: Uint8Array): void
}

/** How soon after a message the worker looks whether its file is still there. */
const LOOK_MS = 250

/** Once it is true, calls are left unanswered, so that their tabs ask the next store. */
let halted = false

const files = new Files(() =>
  fail('crashed', 'storage-failed', 'the browser keeps closing the database file'),
)

/** The page waits only so long for this. */
function leave(): void {
  files.close()
  exit('closed')
}

/** Closing the files could block with the page still untold, so they are left to the worker's end. */
function fail(how: Exit['how'], code: Fault['code'], message: string): void {
  if (halted) return
  halted = true
  if (code !== 'storage-damaged') exit(how, { code, message })
  else {
    files.replace().then(
      () => exit('crashed', { code, message }),
      (error) => exit('refused', { code, message: `${message}, and no new one could be made (${error})` }),
    )
  }
}

let looking = false

/** Chromium lets a file that was cleared or evicted be written as before, to no purpose. */
function lookSoon(): void {
  if (looking) return
  looking = true
  setTimeout(async () => {
    looking = false
    if (await files.isGone()) exit('closed')
  }, LOOK_MS)
}

self.onmessage = async ({ data: { wasm, scope, id: term, memory } }: MessageEvent<Start>) => {
  self.onmessage = leave
  const lock = `${scope}/store/${term}`
  navigator.locks.request(lock, () => new Promise(() => postMessage(lock))).catch(() => {})
  const channels = new Channels(scope)
  const post: Channels['post'] = (name, data) => {
    if (!halted) channels.post(name, data)
  }
  let kind: Kind | 'memory' = 'memory'
  // Only Go can say so, since `open` also returns after a panic. If this fails, the next leader tries again.
  const opened = () => {
    if (!halted && (kind === 'new' || kind === 'successor')) files.establish().catch(() => {})
  }
  const starting = startModule<Module>(
    wasm,
    { post, thrown: files.thrown, fail, opened },
    { opfs: files.imports },
  )
  try {
    kind = await files.open(scope)
  } catch (error) {
    // A file that is only out of reach for now may hold unsent writes, and memory would hide them.
    if (!memory || !files.denies(error)) return fail('refused', 'storage-unavailable', explain(error))
  }
  const started = await starting
  files.memory = started.memory
  channels.listen('store', (data) => {
    if (halted) return
    started.module.receive(data)
    if (kind !== 'memory') lookSoon()
  })
  started.module.open(term, kind)
}

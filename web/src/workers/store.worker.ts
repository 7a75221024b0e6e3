// The worker that only the leader runs. It gives store.wasm its files and its inbox.

import type { Exit, Fault, Start, Stop } from '../bridge/protocol.js'
import { Channels } from './channels.js'
import { exit, forgetModule, startModule } from './go-module.js'
import { explain, Files, type Kind } from './opfs.js'
import { Stepper } from './stepper.js'

/** What wasm/store offers. */
interface Module {
  open(term: string, kind: Kind | 'memory'): void
  receive(data: Uint8Array): void
  step(): void
}

/** How soon after a message the worker looks whether its file is still there. */
const LOOK_MS = 250

/** One opening of the store, with an instance of the module that is its own. */
class Term {
  readonly #start: Start
  readonly #channels: Channels
  readonly #files = new Files(() =>
    this.#fail('crashed', 'storage-failed', 'the browser keeps closing the database file'),
  )
  readonly #stepper = new Stepper(() => this.#work((module) => module.step()))
  /** These are undefined until the store has been opened. */
  #module: Module | undefined
  #kind: Kind | 'memory' | undefined
  /** Once it is true, calls are left unanswered, so that their tabs ask the next store. */
  #halted = false
  #looking = false
  #unlock = () => {}

  constructor(start: Start) {
    this.#start = start
    this.#channels = new Channels(start.scope)
  }

  async open(): Promise<void> {
    const { wasm, id, rests } = this.#start
    const files = this.#files
    const host = {
      post: this.#post,
      thrown: files.thrown,
      fail: this.#fail,
      opened: this.#opened,
      stepAfter: this.#stepper.stepAfter,
    }
    if (!rests) this.#lock()
    const starting = startModule<Module>(wasm, host, { opfs: files.imports })
    // A page that may be suspended must not have the file, or seem to, while it waits for a download.
    if (rests) await starting
    const kind = await this.#takeStorage()
    if (!kind) return
    if (rests) this.#lock()
    const { module, memory } = await starting
    files.memory = memory
    this.#module = module
    this.#kind = kind
    this.#channels.listen('store', (data) => {
      this.#stepper.noteMessage()
      this.#work((module) => module.receive(data))
    })
    module.open(id, kind)
  }

  #work(work: (module: Module) => void): void {
    if (this.#halted || !this.#module) return
    work(this.#module)
    if (this.#kind !== 'memory') this.#lookSoon()
  }

  /** Gives the files up. The page waits only so long for this. */
  stop(how: Stop): void {
    this.#files.close()
    // Anything else has work under way, or rows in memory, that only the worker's end disposes of.
    const canRest = !this.#halted && this.#kind && this.#kind !== 'memory'
    if (how === 'close' || !canRest) {
      exit('closed')
      return
    }
    this.#halted = true
    this.#channels.close()
    this.#stepper.close()
    this.#module = undefined
    forgetModule()
    postMessage({ how: 'rested' } satisfies Exit)
    this.#unlock()
  }

  /** Takes the lock by which pages know that there is a store, and tells this page its name. */
  #lock(): void {
    const name = `${this.#start.scope}/store/${this.#start.id}`
    const ended = new Promise<void>((resolve) => {
      this.#unlock = resolve
    })
    const hold = () => {
      if (!this.#halted) postMessage(name)
      return ended
    }
    navigator.locks.request(name, hold).catch(() => {})
  }

  /** Waits until no other store has the database. Returns nothing if it cannot be had. */
  async #takeStorage(): Promise<Kind | 'memory' | undefined> {
    const { scope, memory } = this.#start
    try {
      return await this.#files.open(scope)
    } catch (error) {
      // A file that is only out of reach for now may hold unsent writes, and memory would hide them.
      if (!memory || !this.#files.denies(error)) {
        this.#fail('refused', 'storage-unavailable', explain(error))
        return undefined
      }
    }
    // The leader's lock can be stolen, so this one does for memory what the exclusive handle does for a file.
    await new Promise((granted) => {
      navigator.locks.request(`${scope}/memory`, () => new Promise(() => granted(true))).catch(granted)
    })
    return 'memory'
  }

  readonly #post: Channels['post'] = (name, data) => {
    if (!this.#halted) this.#channels.post(name, data)
  }

  /** Only Go can say so, since `open` also returns after a panic. If this fails, the next leader tries again. */
  readonly #opened = (): void => {
    const fresh = this.#kind === 'new' || this.#kind === 'successor'
    if (fresh && !this.#halted) this.#files.establish().catch(() => {})
  }

  /** Closing the files could block with the page still untold, so they are left to the worker's end. */
  readonly #fail = (how: Exit['how'], code: Fault['code'], message: string): void => {
    if (this.#halted) return
    this.#halted = true
    if (code !== 'storage-damaged') exit(how, { code, message })
    else {
      this.#files.replace().then(
        () => exit('crashed', { code, message }),
        (error) => exit('refused', { code, message: `${message}, and no new one could be made (${error})` }),
      )
    }
  }

  /** Chromium lets a file that was cleared or evicted be written as before, to no purpose. */
  #lookSoon(): void {
    if (this.#looking) return
    this.#looking = true
    setTimeout(async () => {
      this.#looking = false
      const gone = await this.#files.isGone()
      if (gone && !this.#halted) exit('closed')
    }, LOOK_MS)
  }
}

let term: Term | undefined

self.onmessage = ({ data }: MessageEvent<Start | Stop>) => {
  if (typeof data === 'string') {
    term?.stop(data)
    term = undefined
  } else {
    term = new Term(data)
    void term.open()
  }
}

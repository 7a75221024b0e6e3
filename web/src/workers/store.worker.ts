// The worker that the leader runs, and that the standby has ready. It gives store.wasm its files and its inbox.

import type { Fault } from '../bridge/protocol.js'
import type { Exit, StandBy, Start, Stop } from '../bridge/worker-messages.js'
import { lockNames } from '../tabs/locks.js'
import { Channels } from './channels.js'
import { exit, forgetModule, type StartedModule, startModule } from './go-module.js'
import { explainOpenFailure, type FileState, OpfsFiles } from './opfs.js'
import { Stepper } from './stepper.js'

type StorageState = FileState | 'memory'

/** What wasm/store offers. */
interface StoreModule {
  open(term: string, storage: StorageState): void
  receive(data: Uint8Array): void
  step(): void
  rehearse(): void
}

/** How soon after a message the worker checks whether its file is still there. */
const FILE_CHECK_MS = 250

/** One opening of the store, with an instance of the module that is its own. A standby makes it ahead of time. */
class Term {
  readonly #scope: string
  readonly #channels: Channels
  readonly #starting: Promise<StartedModule<StoreModule>>
  readonly #files = new OpfsFiles(() =>
    this.#fail('crashed', 'storage-failed', 'the browser keeps closing the database file'),
  )
  readonly #stepper = new Stepper(() => this.#callModule((module) => module.step()))
  /** These are undefined until the store has been opened. */
  #module: StoreModule | undefined
  #storage: StorageState | undefined
  /** Once it is true, calls are left unanswered, so that their tabs ask the next store. */
  #halted = false
  #fileCheckPending = false
  #releaseStoreLock = () => {}
  #hasBegun = false

  /** It starts the module, which needs no file. */
  constructor({ scope, wasm }: Start | StandBy) {
    this.#scope = scope
    this.#channels = new Channels(scope)
    const files = this.#files
    const host = {
      post: this.#post,
      thrown: files.lastError,
      fail: this.#fail,
      opened: this.#onOpened,
      stepAfter: this.#stepper.stepAfter,
    }
    this.#starting = startModule<StoreModule>(wasm, host, { opfs: files.imports })
  }

  /** Has the browser compile what a store runs first, unless the term has begun by then. */
  async rehearse(): Promise<void> {
    const { module } = await this.#starting
    if (!this.#hasBegun) module.rehearse()
  }

  async open({ id, rests, memory: allowsMemory = false }: Start): Promise<void> {
    this.#hasBegun = true
    // A page that may be suspended must not have the file, or seem to, while it waits for a download.
    if (rests) await this.#starting
    else this.#takeStoreLock(id)
    const storage = await this.#takeStorage({ allowsMemory })
    if (!storage) return
    if (rests) this.#takeStoreLock(id)
    const { module, memory } = await this.#starting
    this.#files.memory = memory
    this.#module = module
    this.#storage = storage
    this.#channels.listen('store', (data) => {
      this.#stepper.onMessage()
      this.#callModule((module) => module.receive(data))
    })
    module.open(id, storage)
  }

  #callModule(call: (module: StoreModule) => void): void {
    if (this.#halted || !this.#module) return
    call(this.#module)
    if (this.#storage !== 'memory') this.#checkFileSoon()
  }

  /** Gives the files up. The page waits only so long for this. */
  stop(how: Stop): void {
    this.#files.close()
    // The worker can stay only if its store is open on a file. One that is still opening or has failed has
    // work under way, and one in memory has rows. Only the worker's end disposes of those.
    const isOpenOnFile = !!this.#storage && this.#storage !== 'memory'
    const canRest = isOpenOnFile && !this.#halted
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
    this.#releaseStoreLock()
  }

  /** Takes the lock by which pages know that there is a store, and tells this page its name. */
  #takeStoreLock(id: string): void {
    const name = lockNames.store(this.#scope, id)
    const ended = new Promise<void>((resolve) => {
      this.#releaseStoreLock = resolve
    })
    const hold = () => {
      if (!this.#halted) postMessage(name)
      return ended
    }
    navigator.locks.request(name, hold).catch(() => {})
  }

  /** Waits until no other store has the database. Returns nothing if it cannot be had. */
  async #takeStorage({ allowsMemory }: { allowsMemory: boolean }): Promise<StorageState | undefined> {
    const scope = this.#scope
    try {
      return await this.#files.open(scope)
    } catch (error) {
      // A file that is only out of reach for now may hold unsent writes, and memory would hide them.
      const fallsBackToMemory = allowsMemory && this.#files.isDenied(error)
      if (!fallsBackToMemory) {
        this.#fail('refused', 'storage-unavailable', explainOpenFailure(error))
        return undefined
      }
    }
    // The leader's lock can be stolen. This lock, which is held until the worker ends, keeps a second store
    // out of memory, as the exclusive handle keeps one out of a file.
    await new Promise((granted) => {
      const holdForEver = () => new Promise(() => granted(true))
      navigator.locks.request(`${scope}/memory`, holdForEver).catch(granted)
    })
    return 'memory'
  }

  readonly #post: Channels['post'] = (name, data) => {
    if (!this.#halted) this.#channels.post(name, data)
  }

  /**
   * Go calls this once the store is open. The return of `module.open` would not prove that, since it
   * follows a panic too.
   */
  readonly #onOpened = (): void => {
    const isNewFile = this.#storage === 'new' || this.#storage === 'successor'
    // If the file cannot be marked, the next leader tries again.
    if (isNewFile && !this.#halted) this.#files.markEstablished().catch(() => {})
  }

  /** Ends the worker with an error. It does not close the files, since that could block before the page is told. */
  readonly #fail = (how: Exit['how'], code: Fault['code'], message: string): void => {
    if (this.#halted) return
    this.#halted = true
    if (code !== 'storage-damaged') {
      exit(how, { code, message })
      return
    }
    this.#files.createSuccessor().then(
      () => exit('crashed', { code, message }),
      (error) => exit('refused', { code, message: `${message}, and no new one could be made (${error})` }),
    )
  }

  /**
   * Ends the term if its file was cleared or evicted. Chromium goes on accepting writes to such a file,
   * and loses them.
   */
  #checkFileSoon(): void {
    if (this.#fileCheckPending) return
    this.#fileCheckPending = true
    setTimeout(async () => {
      this.#fileCheckPending = false
      const deleted = await this.#files.isDeleted()
      if (deleted && !this.#halted) exit('closed')
    }, FILE_CHECK_MS)
  }
}

let term: Term | undefined

self.onmessage = ({ data }: MessageEvent<Start | StandBy | Stop>) => {
  if (typeof data === 'string') {
    term?.stop(data)
    term = undefined
  } else {
    term ??= new Term(data)
    void ('standBy' in data ? term.rehearse() : term.open(data))
  }
}

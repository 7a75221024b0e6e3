import { TabstepError, toError } from '../api/errors.js'
import { Lifetime } from '../api/lifetime.js'
import { Listeners } from '../api/listeners.js'
import type { Assets } from '../bridge/assets.js'
import { Member } from '../bridge/collection-host.js'
import { type Event, type Mark, VERSION } from '../bridge/protocol.js'
import { Runtime } from '../bridge/runtime-client.js'
import { ASSET_RETRY_MS } from '../bridge/spawn.js'
import { Leader } from '../bridge/store-host.js'
import { type FailingWrite, type Upload, Uploader } from '../bridge/uploader.js'
import type { Declared } from '../schema/declaration.js'
import { joinPages } from './page-channel.js'
import { followPage, suspendsWithoutWarning } from './page-lifecycle.js'
import { pause, Role } from './role.js'
import { Roles } from './role-policy.js'
import { lastWipe } from './wipe-marker.js'

/** The options of `open`, checked. */
export interface Settings {
  scope: string
  assets: Assets
  declared: Declared[]
  upload: Upload | undefined
  version: number
  drop: string[]
  /** Whether the store may be in memory. */
  memory: boolean
  /** True for the session through which `wipe` reaches the store. */
  wiping?: boolean
}

/** A page's part in one database: its workers, roles and sources. Equal calls of `open` share one. */
export class Session {
  readonly life = new Lifetime()
  /** Ends at a wipe, even one that comes after this page has become outdated. */
  readonly wiped = new Lifetime()
  readonly scope: string
  readonly runtime: Runtime
  readonly members = new Map<string, Member>()
  readonly opened: Promise<unknown>
  /** Hears the member whose status changed, or nothing if it was the database's. */
  readonly changes = new Listeners<Member | undefined>()
  readonly uploads: boolean
  leading = false
  pendingWrites = 0
  failingWrite: FailingWrite | undefined
  storage: 'opfs' | 'memory' = 'opfs'

  #store: string | undefined
  #mark: Mark | undefined
  /** The loss of a store that is still being reported. A new runtime is told of it, and so reports it too. */
  #lost: { unsent: number } | undefined
  /** What is wrong with the store, by the runtime's word and by this page's own try at hosting it. */
  #reported: TabstepError | undefined
  #unhosted: TabstepError | undefined
  #everOpened = false
  readonly #allowsMemory: boolean
  readonly #leader: Leader
  readonly #roles: Roles
  readonly #uploader: Uploader | undefined
  #resigned: Promise<unknown> = Promise.resolve()

  constructor({ scope, assets, declared, upload, version, drop, memory, wiping = false }: Settings) {
    const opening = {
      version: VERSION,
      appVersion: version,
      collections: declared.map((d) => d.spec),
      drop,
      memory,
    }
    this.runtime = new Runtime(scope, assets, this.life, {
      opening: () => ({
        ...opening,
        store: this.#store,
        mark: this.#mark,
        lost: !!this.#lost,
        unsent: this.#lost?.unsent ?? this.pendingWrites,
      }),
      hear: (event) => this.#hear(event),
      crashed: () => {
        // The new runtime says so again, if the write still fails.
        this.#hear({ type: 'failing' })
        this.#endWork(new TabstepError('aborted', "the runtime's worker crashed; another takes over"))
      },
    })
    this.opened = this.runtime.opened.then(() => {
      this.#everOpened = true
    })
    this.scope = scope
    this.#allowsMemory = memory
    this.#leader = new Leader(scope, assets, suspendsWithoutWarning())
    const owners: Role[] = []
    for (const one of declared) {
      const member: Member = new Member(one, this.runtime, this.life, () => this.changes.notify(member))
      this.members.set(one.table.name, member)
      if (one.source)
        owners.push(new Role(`${scope}/owner/${one.table.name}`, (resigned) => member.own(resigned)))
    }
    const sender = upload && new Uploader(this.runtime, upload, (failed) => this.#roles.noteUpload(failed))
    this.#uploader = sender
    this.uploads = !!sender
    const uploader = sender && new Role(`${scope}/uploader`, (resigned) => sender.play(resigned))
    const leader = new Role(`${scope}/leader`, (resigned) => this.#lead(resigned))
    joinPages(scope, this.life, this.wiped, leader, uploader ? [...owners, uploader] : owners, this.runtime)
    // A wipe's own session would wait for that wipe to end.
    const mark = async () => (wiping ? undefined : lastWipe(scope))
    this.#roles = new Roles(scope, this.life, { leader, owners, uploader }, mark)
    this.#decideResting()
    this.#followPage()
  }

  /** What is wrong with the store while the database stays open. */
  get trouble(): TabstepError | undefined {
    return this.#unhosted ?? this.#reported
  }

  /** Resolves once the roles are free for other tabs. */
  async close(reason: TabstepError): Promise<void> {
    this.life.end(reason)
    await this.#resigned
  }

  /** A page that is about to stop running gives its roles up, and seeks them again if it comes back. */
  #followPage(): void {
    followPage(this.life.signal, {
      sleep: () => {
        this.#roles.setAwake(false)
        this.#leader.abandon()
      },
      wake: () => this.#roles.setAwake(true),
      visible: (on) => {
        this.runtime.send({ type: 'visible', on })
        this.#roles.setVisible(on)
      },
      online: () => this.runtime.send({ type: 'online' }),
    })
    this.life.watch((reason) => {
      this.#resigned = this.#roles.resign().then(() => this.#leader.abandon())
      this.#endWork(reason)
    })
  }

  /** A leader that rested would lose the rows of a store in memory, so the page must know that it has none. */
  #decideResting(): void {
    const neverInMemory = !this.#allowsMemory || this.#knownOnDisk
    this.#roles.setMayRest(suspendsWithoutWarning() && neverInMemory)
  }

  get #knownOnDisk(): boolean {
    return !!this.#store && this.storage === 'opfs'
  }

  #endWork(reason: TabstepError): void {
    for (const member of this.members.values()) member.run?.life.end(reason)
    this.#uploader?.cancelAll()
  }

  async #lead(resigned: AbortSignal) {
    this.leading = true
    this.changes.notify(undefined)
    // A database that was on disk may hold unsent writes there, which memory would hide.
    const error = await this.#leader.host(resigned, this.#allowsMemory && !this.#knownOnDisk)
    this.leading = false
    // A follower first needs the store's files at a handover, when it may be offline. Its queries
    // keep their rows while it lets another tab try, and then tries again.
    if (error?.code === 'asset-failed' && this.#everOpened) this.#unhosted = error
    else if (error) this.life.end(error)
    this.changes.notify(undefined)
    if (!this.#unhosted) return
    return async () => {
      await pause(ASSET_RETRY_MS, resigned)
      this.#unhosted = undefined
      this.changes.notify(undefined)
    }
  }

  #meet(store: string, memory: boolean): void {
    if (!this.#reported) this.#lost = undefined
    else if (this.#store && store !== this.#store) {
      const unsent = (this.#lost?.unsent ?? 0) + this.pendingWrites
      this.#lost = { unsent }
    }
    this.#store = store
    this.storage = memory ? 'memory' : 'opfs'
    this.#decideResting()
  }

  /** Until `open` resolves the app has no status to look at. A leader's own store is only slow to load. */
  #warnOfStall(): void {
    if (this.#everOpened || this.leading || this.#reported?.code !== 'leader-stalled') return
    console.warn(`tabstep is waiting to open ${this.scope}. ${this.#reported.message}`)
  }

  #hear(event: Event): void {
    if (event.type === 'store') {
      this.#reported = event.error && toError(event.error)
      if (event.store) this.#meet(event.store, !!event.memory)
      this.#warnOfStall()
      this.changes.notify(undefined)
    } else if (event.type === 'unsent') {
      this.pendingWrites = event.unsent ?? 0
      this.#roles.setUnsent(this.pendingWrites)
      this.changes.notify(undefined)
    } else if (event.type === 'failing') {
      const { failing } = event
      this.failingWrite = failing && Object.freeze({ ...failing, error: toError(failing.error) })
      this.changes.notify(undefined)
    } else if (event.type === 'mark') {
      this.#mark = event.mark
    } else if (event.type === 'needsStore') {
      this.#roles.setNeedsStore(!!event.on)
    } else if (event.type === 'upload') {
      this.#uploader?.send(event.id, event.body)
    } else if (event.type === 'cancel') {
      this.#uploader?.cancel(event.id)
      for (const member of this.members.values()) member.run?.cancel(event.id)
    } else if ('collection' in event) {
      this.members.get(event.collection)?.hear(event)
    }
  }
}

import { TabstepError, toError } from '../base/errors.js'
import { Lifetime } from '../base/lifetime.js'
import { Listeners } from '../base/listeners.js'
import { CollectionHost } from '../bridge/collection-host.js'
import { Previewer } from '../bridge/previewer.js'
import { type CommitID, type Event, VERSION } from '../bridge/protocol.js'
import type { Opening, RuntimeHooks } from '../bridge/runtime-client.js'
import { RuntimeClient } from '../bridge/runtime-client.js'
import { ASSET_RETRY_MS } from '../bridge/spawn.js'
import { TemporaryKeys } from '../bridge/temporary-keys.js'
import { type FailingWrite, Uploader, type UploadFunction } from '../bridge/uploader.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { lockNames } from './locks.js'
import type { Platform } from './platform.js'
import type { Cooldown } from './role.js'
import { Role } from './role.js'
import { RolePolicy, type Roles } from './role-policy.js'
import { pause, whenAborted } from './signals.js'

/** The options of a database, checked. */
export interface SessionSettings {
  scope: string
  declared: DeclaredCollection[]
  upload: UploadFunction | undefined
  version: number
  drop: string[]
  /** Whether the store may be in memory, where the browser denies OPFS. */
  allowsMemory: boolean
  /** True for the session through which `wipe` reaches the store. */
  forWipe?: boolean
}

/** A page's part in one database: its workers, roles and sources. Databases with equal options share one. */
export class Session {
  readonly lifetime = new Lifetime()
  /** Ends at a wipe, even one that comes after this page has become outdated. */
  readonly untilWiped = new Lifetime()
  readonly scope: string
  readonly runtime: RuntimeClient
  readonly previewer: Previewer
  /** It is undefined unless the server sets some collection's key. */
  readonly temporaryKeys: TemporaryKeys | undefined
  /** By the collection's name. */
  readonly collectionHosts = new Map<string, CollectionHost>()
  readonly opened: Promise<unknown>
  /** Its listeners are told whose status has changed. */
  readonly statusChanges = new Listeners<CollectionHost | 'database'>()
  /** Its listeners are told whose rows have been evicted, by any tab. */
  readonly evictions = new Listeners<CollectionHost>()
  /** For the inspector: by its id, what each subscription of the app's has on screen. */
  readonly shownResults = new Map<
    number,
    () => { rows: readonly unknown[]; provisional?: boolean | undefined }
  >()
  isLeader = false
  pendingWrites = 0
  failingWrite: FailingWrite | undefined
  storage: 'opfs' | 'memory' = 'opfs'

  // The page keeps these three for a runtime that replaces a crashed one.
  #storeId: string | undefined
  #lastCommit: CommitID | undefined
  /** Set while the loss of an earlier store is being reported, with how many unsent writes went with it. */
  #lostStore: { unsent: number } | undefined

  /** What the runtime says is wrong with the store. */
  #reportedError: TabstepError | undefined
  /** Why this page could not start a store of its own. It is cleared when the page is ready to try again. */
  #hostingError: TabstepError | undefined
  #hasOpened = false
  readonly #allowsMemory: boolean
  readonly #platform: Platform
  readonly #storeHost: Platform['storeHost']
  readonly #rolePolicy: RolePolicy
  readonly #uploader: Uploader | undefined
  #rolesReleased: Promise<unknown> = Promise.resolve()

  constructor(settings: SessionSettings, platform: Platform) {
    const { scope, declared, upload, allowsMemory, forWipe } = settings
    const { lifetime, untilWiped } = this
    this.scope = scope
    this.#platform = platform
    this.#allowsMemory = allowsMemory

    this.previewer = new Previewer(scope, declared)
    const runtimeHooks: RuntimeHooks = {
      describeDatabase: () => this.#describeDatabase(settings),
      onEvent: (event) => this.#onEvent(event),
      onCrash: () => this.#onRuntimeCrash(),
    }
    const runtime = new RuntimeClient(platform, lifetime, runtimeHooks, this.previewer.workerPort)
    this.runtime = runtime
    this.temporaryKeys = TemporaryKeys.follow(runtime, declared)
    this.opened = runtime.opened.then(() => {
      this.#hasOpened = true
      this.previewer.stop()
      this.#rolePolicy.setFollower(!this.isLeader)
    })

    this.#storeHost = platform.storeHost
    for (const collection of declared) {
      const host: CollectionHost = new CollectionHost(collection, runtime, lifetime, {
        onStatusChange: () => this.statusChanges.notify(host),
        onEvicted: () => this.evictions.notify(host),
      })
      this.collectionHosts.set(collection.table.name, host)
    }
    this.#uploader =
      upload && new Uploader(runtime, upload, (failed) => this.#rolePolicy.onUploadEnded(failed))

    const roles = this.#createRoles()
    platform.joinPageChannel({ scope, lifetime, untilWiped, roles, runtime })
    // Reading the marker waits for any wipe to end, so a wipe's own session would wait for ever.
    const readMarker = async () => (forWipe ? undefined : platform.readWipeMarker())
    this.#rolePolicy = new RolePolicy(platform, lifetime, roles, readMarker)
    this.#updateMayRest()
    this.#watchPage()
    lifetime.onEnd((reason) => {
      this.previewer.stop()
      this.#rolesReleased = this.#rolePolicy.resignAll().then(() => this.#storeHost.terminate())
      this.#abortSourcesAndUploads(reason)
    })
  }

  /** It is undefined until the runtime has met a store. */
  get storeId(): string | undefined {
    return this.#storeId
  }

  /** What is wrong with the store while the database stays open. */
  get storeError(): TabstepError | undefined {
    // The runtime does not know which tab leads. If it is this one, its store is only slow to load, or busy.
    const blamesItself = this.isLeader && this.#reportedError?.code === 'leader-stalled'
    return this.#hostingError ?? (blamesItself ? undefined : this.#reportedError)
  }

  /** Resolves once the roles are free for other tabs. */
  async close(reason: TabstepError): Promise<void> {
    this.lifetime.end(reason)
    await this.#rolesReleased
  }

  #describeDatabase({ version, declared, drop, allowsMemory }: SessionSettings): Opening {
    return {
      version: VERSION,
      appVersion: version,
      collections: declared.map(({ spec }) => spec),
      drop,
      memory: allowsMemory,
      store: this.#storeId,
      lastCommit: this.#lastCommit,
      lost: !!this.#lostStore,
      unsent: this.#lostStore?.unsent ?? this.pendingWrites,
    }
  }

  #createRoles(): Roles {
    const { scope } = this
    const { requestLock } = this.#platform
    const uploader = this.#uploader
    return {
      leader: new Role(requestLock, lockNames.leader(scope), (released) => this.#actAsLeader(released)),
      owners: this.#createOwnerRoles(),
      uploader:
        uploader &&
        new Role(requestLock, lockNames.uploader(scope), (released) => uploader.actAsUploader(released)),
      standby: new Role(requestLock, lockNames.standby(scope), (released) =>
        this.#storeHost.standBy(released),
      ),
    }
  }

  /** The collections of an atomic group have one owner, whose lock is that of the first. */
  #createOwnerRoles(): Role[] {
    const { requestLock } = this.#platform
    const hostsByLock = new Map<string, CollectionHost[]>()
    for (const [name, host] of this.collectionHosts) {
      const { source, spec } = host.declared
      if (!source) continue
      const lockName = lockNames.owner(this.scope, spec.group?.[0] ?? name)
      hostsByLock.set(lockName, [...(hostsByLock.get(lockName) ?? []), host])
    }
    return Array.from(hostsByLock, ([lockName, hosts]) => {
      return new Role(requestLock, lockName, async (released) => {
        await Promise.all(hosts.map((host) => host.actAsOwner(released)))
        return undefined
      })
    })
  }

  /** A page that is about to stop running gives its roles up, and asks for them again if it comes back. */
  #watchPage(): void {
    this.#platform.watchPageLifecycle(this.lifetime.signal, {
      onSuspend: () => {
        this.#rolePolicy.setRunning(false)
        this.#storeHost.terminate()
      },
      onResume: () => this.#rolePolicy.setRunning(true),
      onVisibility: (visible) => {
        this.runtime.send({ type: 'visible', on: visible })
        this.#rolePolicy.setVisible(visible)
      },
      onOnline: () => this.runtime.send({ type: 'online' }),
    })
  }

  /**
   * A leader that rested would lose the rows of a store in memory. So a page rests only if it can have no
   * such store.
   */
  #updateMayRest(): void {
    this.#rolePolicy.setMayRest(this.#platform.suspendsWithoutWarning() && !this.#mayUseMemory)
  }

  /** A database that has been on disk must stay there: the file may hold unsent writes, which memory would hide. */
  get #mayUseMemory(): boolean {
    const hasBeenOnDisk = !!this.#storeId && this.storage === 'opfs'
    return this.#allowsMemory && !hasBeenOnDisk
  }

  async #actAsLeader(released: AbortSignal): Promise<Cooldown | undefined> {
    await Promise.race([this.#whenStoreMayLoad(), whenAborted(released)])
    if (released.aborted) return undefined
    this.#setLeader(true)
    this.statusChanges.notify('database')
    const error = await this.#storeHost.runTerm(released, { allowsMemory: this.#mayUseMemory })
    this.#setLeader(false)
    // A page may first download the store's worker when it takes over, and be offline by then. That
    // does not close its database. Its queries keep their rows while it lets another tab try.
    const canTryLater = error?.code === 'asset-failed' && this.#hasOpened
    if (canTryLater) this.#hostingError = error
    else if (error) this.lifetime.end(error)
    this.statusChanges.notify('database')
    if (!this.#hostingError) return undefined
    return async () => {
      await pause(ASSET_RETRY_MS, released)
      this.#hostingError = undefined
      this.statusChanges.notify('database')
    }
  }

  /** Previews need only the runtime's module, which the store's would slow by sharing the link. */
  async #whenStoreMayLoad(): Promise<void> {
    if (await this.previewer.isPreviewing())
      await Promise.race([this.runtime.whenRunning(), this.previewer.ended])
  }

  #setLeader(isLeader: boolean): void {
    this.isLeader = isLeader
    this.#rolePolicy.setFollower(this.#hasOpened && !isLeader)
  }

  #onRuntimeCrash(): void {
    this.previewer.stop()
    // The new runtime reports the write again if it still fails.
    this.failingWrite = undefined
    this.statusChanges.notify('database')
    this.#abortSourcesAndUploads(
      new TabstepError('aborted', "the runtime's worker crashed; another takes over"),
    )
  }

  #abortSourcesAndUploads(reason: TabstepError): void {
    for (const host of this.collectionHosts.values()) host.sourceRun?.lifetime.end(reason)
    this.#uploader?.cancelAll()
  }

  #onEvent(event: Event): void {
    switch (event.type) {
      case 'store':
        this.#reportedError = event.error && toError(event.error)
        if (event.store) this.#setStore(event.store, event.memory ? 'memory' : 'opfs')
        this.#warnIfOpenIsStalled()
        this.statusChanges.notify('database')
        break
      case 'unsent':
        this.pendingWrites = event.unsent
        this.#rolePolicy.setUnsentWrites(this.pendingWrites)
        this.statusChanges.notify('database')
        break
      case 'failing': {
        const { failing } = event
        this.failingWrite = failing && Object.freeze({ ...failing, error: toError(failing.error) })
        this.statusChanges.notify('database')
        break
      }
      case 'lastCommit':
        this.#lastCommit = event.lastCommit
        break
      case 'needsStore':
        this.#rolePolicy.setNeedsStore(event.on)
        break
      case 'upload':
        this.#uploader?.upload(event.id, event.bodies)
        break
      case 'cancel':
        // The id is that of an upload or of a subset, and only the one that has it acts.
        this.#uploader?.cancel(event.id)
        for (const host of this.collectionHosts.values()) host.sourceRun?.cancelSubset(event.id)
        break
      default:
        if ('collection' in event) this.collectionHosts.get(event.collection)?.onEvent(event)
    }
  }

  #setStore(storeId: string, storage: 'opfs' | 'memory'): void {
    const wasReplaced = !!this.#storeId && storeId !== this.#storeId
    if (!this.#reportedError) {
      this.#lostStore = undefined
    } else if (wasReplaced) {
      const lostBefore = this.#lostStore?.unsent ?? 0
      this.#lostStore = { unsent: lostBefore + this.pendingWrites }
    }
    this.#storeId = storeId
    this.storage = storage
    this.#updateMayRest()
  }

  /** Until `open` resolves, its caller has no status to look at, so only the console can tell of a stalled leader. */
  #warnIfOpenIsStalled(): void {
    const error = this.storeError
    if (this.#hasOpened || error?.code !== 'leader-stalled') return
    console.warn(`tabstep is waiting to open ${this.scope}. ${error.message}`)
  }
}

import type { Declared } from './declaration.js'
import { ElectricSource } from './electric.js'
import { TabstepError, toError, toFault } from './errors.js'
import { Leader } from './leader.js'
import { Lifetime } from './lifetime.js'
import { Listeners } from './listeners.js'
import { type Event, type StatusSpec, VERSION } from './protocol.js'
import { aborted, pause, Role } from './role.js'
import { Runtime } from './runtime.js'
import { SourceRun } from './source-run.js'
import { type Upload, Uploader } from './uploader.js'

const ASSET_RETRY_MS = 2000

export interface CollectionStatus {
  /** `error` means that the first load failed. A later failure leaves `ready`, with `error` set. */
  readonly state: StatusSpec['state']
  readonly error?: TabstepError | undefined
  readonly connection: StatusSpec['connection']
  /** When the stored rows were last known to equal the server's. */
  readonly lastSyncedAt?: Date | undefined
  /** How many changes the source has had since its last full load began. */
  readonly received: number
  /** True from the start of a full load, first or not, until its rows are published. */
  readonly replacing: boolean
  /** How far the source has read: Electric's offset, or a custom source's cursor as JSON. */
  readonly position?: string | undefined
  /** Whether this tab runs the source. */
  readonly owner: boolean
}

/** A collection as the page keeps it. */
export interface Member extends Declared {
  status: CollectionStatus
  run?: SourceRun
}

/** A page's part in one database: its workers, roles and sources. Equal calls of `open` share one. */
export class Session {
  readonly life = new Lifetime()
  readonly runtime: Runtime
  readonly members: Map<string, Member>
  readonly opened: Promise<unknown>
  /** Hears the member whose status changed, or nothing if it was the database's. */
  readonly changes = new Listeners<Member | undefined>()
  readonly uploads: boolean
  leading = false
  pendingWrites = 0
  /** What is wrong with the store while the database stays open. */
  trouble: TabstepError | undefined

  #everOpened = false
  readonly #leader: Leader
  readonly #uploader: Uploader | undefined
  readonly #roles: Role[]
  #resigned: Promise<unknown> = Promise.resolve()

  constructor(scope: string, declared: Declared[], upload: Upload | undefined) {
    const status = {
      state: 'loading',
      connection: 'connecting',
      received: 0,
      replacing: false,
      owner: false,
    } as const
    this.members = new Map(declared.map((d) => [d.table.name, { ...d, status }]))
    this.runtime = new Runtime(scope, this.life, (event) => this.#hear(event))
    const collections = declared.map((d) => d.spec)
    this.opened = this.runtime
      .call((id) => ({ type: 'open', id, version: VERSION, collections }))
      .then(() => {
        this.#everOpened = true
      })
    this.#leader = new Leader(scope)
    this.#roles = [new Role(`${scope}/leader`, (resigned) => this.#lead(resigned))]
    for (const [name, member] of this.members) {
      if (member.source)
        this.#roles.push(new Role(`${scope}/owner/${name}`, (resigned) => this.#own(member, resigned)))
    }
    const uploader = upload && new Uploader(this.runtime, upload)
    if (uploader) this.#roles.push(new Role(`${scope}/uploader`, (resigned) => uploader.play(resigned)))
    this.#uploader = uploader
    this.uploads = !!uploader
    this.#followPage()
  }

  /** Resolves once the roles are free for other tabs. */
  async close(reason: TabstepError): Promise<void> {
    this.life.end(reason)
    await this.#resigned
  }

  /** A page that is about to stop running gives its roles up, and seeks them again if it comes back. */
  #followPage(): void {
    const resign = () => {
      this.#resigned = Promise.all(this.#roles.map((role) => role.resign()))
    }
    const sleep = () => {
      resign()
      this.#leader.abandon()
    }
    const look = () => this.runtime.send({ type: 'visible', on: !document.hidden })
    const wake = () => {
      for (const role of this.#roles) {
        role.seek((cause) => {
          const message = `the browser refuses this page its Web Locks (${cause}); allow it to store site data`
          this.life.end(new TabstepError('storage-unavailable', message, { cause }))
        })
      }
      look()
    }
    const listening = new AbortController()
    const { signal } = listening
    addEventListener('pagehide', sleep, { signal })
    addEventListener('pageshow', wake, { signal })
    addEventListener('online', () => this.runtime.send({ type: 'online' }), { signal })
    document.addEventListener('freeze', sleep, { signal })
    document.addEventListener('resume', wake, { signal })
    document.addEventListener('visibilitychange', look, { signal })
    wake()
    this.life.watch((reason) => {
      listening.abort()
      resign()
      for (const member of this.members.values()) member.run?.life.end(reason)
    })
  }

  async #lead(resigned: AbortSignal) {
    this.leading = true
    this.changes.notify(undefined)
    const error = await this.#leader.host(resigned)
    this.leading = false
    // A follower first needs the store's files at a handover, when it may be offline. Its queries
    // keep their rows while it lets another tab try, and then tries again.
    const passing = error?.code === 'asset-failed' && this.#everOpened
    if (error && !passing) this.life.end(error)
    this.#setTrouble(passing ? error : this.trouble)
    if (!passing) return
    return async () => {
      await pause(ASSET_RETRY_MS, resigned)
      if (this.trouble === error) this.#setTrouble(undefined)
    }
  }

  #setTrouble(trouble: TabstepError | undefined): void {
    this.trouble = trouble
    this.changes.notify(undefined)
  }

  async #own(member: Member, resigned: AbortSignal): Promise<undefined> {
    const set = (on: boolean) => {
      this.runtime.send({ type: 'role', collection: member.table.name, on })
      this.#setStatus(member, { ...member.status, owner: on })
    }
    const over = aborted(resigned)
    set(true)
    await over
    set(false)
  }

  #setStatus(member: Member, status: CollectionStatus): void {
    member.status = status
    this.changes.notify(member)
  }

  #hear(event: Event): void {
    if (event.type === 'store') {
      this.#setTrouble(event.error && toError(event.error))
    } else if (event.type === 'unsent') {
      this.pendingWrites = event.unsent ?? 0
      this.changes.notify(undefined)
    } else if (event.type === 'upload') {
      this.#uploader?.send(event.id, event.body)
    } else if (event.type === 'cancel') {
      this.#uploader?.cancel(event.id)
      for (const member of this.members.values()) member.run?.cancel(event.id)
    } else if ('collection' in event) {
      const member = this.members.get(event.collection)
      if (member) this.#hearAbout(member, event)
    }
  }

  #hearAbout(member: Member, event: Extract<Event, { collection: string }>): void {
    const { source, table } = member
    if (event.type === 'status') {
      const { error, lastSyncedAt, ...rest } = event.status
      this.#setStatus(member, {
        ...rest,
        ...(error && { error: toError(error) }),
        ...(lastSyncedAt && { lastSyncedAt: new Date(lastSyncedAt) }),
        owner: member.status.owner,
      })
    } else if (source instanceof ElectricSource) {
      if (event.type !== 'headers') return
      const { id } = event
      source.requestHeaders().then(
        (headers) => this.runtime.send({ type: 'answer', id, headers }),
        (thrown) =>
          this.runtime.send({ type: 'answer', id, error: toFault(thrown, `the headers of ${table.name}`) }),
      )
    } else if (event.type === 'start' && source) {
      member.run = new SourceRun(this.runtime, table, event.run)
      member.run.start(source, event.cursor)
    } else if (event.type === 'stop') {
      member.run?.life.end(toError(event.error))
    } else if (event.type === 'subset') {
      member.run?.subset(event.id, event.query)
    }
  }
}

import { TabstepError } from '../base/errors.js'
import { Lifetime } from '../base/lifetime.js'
import { toAssets } from '../bridge/assets.js'
import type { Command, DoneEvent } from '../bridge/protocol.js'
import type { Group } from '../remembered/cache.js'
import { Forgetter } from '../remembered/forgetter.js'
import { checkBrowser, errorOutsidePage } from '../tabs/browser-support.js'
import { Session } from '../tabs/session.js'
import { pause, whenAborted } from '../tabs/signals.js'
import { warnIfStalled } from '../tabs/silent-holders.js'
import { betweenWipes } from '../tabs/wipe-marker.js'
import { replaceAfterEdit } from './hot-reload.js'
import type { CheckedOptions } from './open-options.js'
import { type SessionShare, shareSession } from './shared-sessions.js'

const ON_SERVER =
  'a database reads and writes only in a page in a browser; on a server, its queries show their initialRows and nothing else works'

/** The longest that the workers' start waits for more urgent work. */
const MAX_START_DELAY_MS = 50

/**
 * One `Database`'s way to its session. It joins that once no wipe is under way, and until then it keeps
 * what is sent, in order. From then on the runtime does the same, until the store has opened.
 */
export class SessionClient {
  /** Ends when this `Database` closes, or fails to open. The session may outlive it, since it can be shared. */
  readonly lifetime = new Lifetime()
  /** Ends once a hot reload has replaced this `Database`, and closed it. */
  readonly untilReplaced = new Lifetime()
  /** Resolves once stored rows can be read. */
  readonly opened: Promise<void>
  /** On a server nothing is started. The client stays open, so that queries can be described, but calls fail. */
  readonly isOnServer: boolean
  readonly #scope: string
  #canRun = false
  #hasOpened = false
  #share: SessionShare | undefined
  #waitingForSession: ((session: Session) => void)[] = []
  #released: Promise<void> | undefined
  /** What the start of the workers waits for. */
  readonly #urgentWork: Promise<unknown>[] = []
  /** The store's answers to the writes that are not on disk yet. */
  readonly #unstoredWrites = new Set<Promise<unknown>>()

  constructor(options: CheckedOptions) {
    const { caller, settings, testPlatform } = options
    this.#scope = settings.scope
    this.isOnServer = !testPlatform && !!errorOutsidePage(caller)
    const opening = testPlatform ? this.#openInTest(new Session(settings, testPlatform)) : this.#open(options)
    this.opened = opening.catch((error) => this.#onOpenFailed(error, options))
  }

  /** Whether this is a page in a browser that has all that tabstep needs. */
  get canRun(): boolean {
    return this.#canRun
  }

  get hasOpened(): boolean {
    return this.#hasOpened
  }

  /** Why the database could not open, unless it was closed or wiped first. */
  get failureToOpen(): TabstepError | undefined {
    const reason = this.lifetime.endReason
    if (this.#hasOpened || reason?.code === 'closed' || reason?.code === 'wiped') return undefined
    return reason
  }

  /**
   * A database that could not open still takes queries and listeners, and each result has the error. So an
   * app sees the same whether it asks before that failure or after it.
   */
  get takesQueries(): boolean {
    return !this.lifetime.hasEnded || !!this.failureToOpen
  }

  checkTakesQueries(): void {
    if (!this.takesQueries) this.lifetime.throwIfEnded()
  }

  /** It is undefined until the client has joined. */
  get session(): Session | undefined {
    return this.#share?.session
  }

  /** Lets work go ahead of the workers' start, unless that has happened. */
  startAfter(work: Promise<unknown>): void {
    if (!this.session) this.#urgentWork.push(work)
  }

  /** Calls `use` now if the client has joined, or else in its turn when it does. It may never join. */
  withSession(use: (session: Session) => void): void {
    if (this.session) use(this.session)
    else if (!this.isOnServer && !this.lifetime.hasEnded) this.#waitingForSession.push(use)
  }

  send(command: Command): void {
    this.withSession(({ runtime }) => runtime.send(command))
  }

  /** Sends a command that is answered once. `makeCommand` is given the id that it must carry. */
  call(makeCommand: (id: number) => Command, signal?: AbortSignal): Promise<DoneEvent> {
    if (this.session) return this.session.runtime.call(makeCommand, signal)
    return this.whileOpen(() => {
      return new Promise((resolve, reject) => {
        if (signal) void whenAborted(signal).then(() => reject(signal.reason))
        this.withSession(({ runtime }) => runtime.call(makeCommand, signal).then(resolve, reject))
      })
    })
  }

  /** Keeps a hot reload from closing the database until the store has answered a write. */
  trackWrite(answered: Promise<unknown>): void {
    const forget = () => this.#unstoredWrites.delete(answered)
    this.#unstoredWrites.add(answered)
    answered.then(forget, forget)
  }

  /** Starts `work` and settles as it does, but rejects once the database has closed, and on a server. */
  whileOpen<T>(work: () => Promise<T>): Promise<T> {
    return this.lifetime.whileOpen(() => {
      this.throwIfOnServer()
      return work()
    })
  }

  /** Resolves once no tab can recall a result of these groups. Only a browser remembers any. */
  async forgetResults(groups: Iterable<Group>): Promise<void> {
    if (this.#canRun) await Forgetter.of(this.#scope).forget(groups)
  }

  throwIfOnServer(): void {
    if (this.isOnServer) throw new TabstepError('unsupported', ON_SERVER)
  }

  /** If no other database shares the session, it resolves once the roles are free for other tabs. */
  async close(reason: TabstepError): Promise<void> {
    this.lifetime.end(reason)
    this.#waitingForSession = []
    this.#released ??= this.#share?.release(reason)
    await this.#released
  }

  /** Closes a database that a hot reload has replaced, once its writes are on disk. */
  async #retire(reason: TabstepError): Promise<void> {
    while (this.#unstoredWrites.size > 0 && !this.lifetime.hasEnded) {
      await Promise.race([Promise.allSettled(this.#unstoredWrites), whenAborted(this.lifetime.signal)])
    }
    await this.close(reason)
    // An outdated session would go on listening for a wipe.
    if (this.session?.lifetime.hasEnded) this.session.untilWiped.end(reason)
    this.untilReplaced.end(reason)
  }

  async #open({ caller, settings, assets: givenAssets, signal }: CheckedOptions): Promise<void> {
    const { lifetime } = this
    checkBrowser(caller, { needsFiles: !settings.allowsMemory })
    this.#canRun = true
    const assets = toAssets(givenAssets, document.baseURI)
    signal?.throwIfAborted()
    const givenUp = signal ? AbortSignal.any([signal, lifetime.signal]) : lifetime.signal
    const earlierClosed = replaceAfterEdit(settings.scope, {
      isOpen: () => !lifetime.hasEnded,
      retire: (reason) => this.#retire(reason),
    })
    // The earlier database's writes stay ahead of this one's, and its `upload` is given none of these.
    if (earlierClosed) await Promise.race([earlierClosed, whenAborted(givenUp)])
    const join = async () => {
      if (this.#urgentWork.length > 0) {
        await Promise.race([Promise.allSettled(this.#urgentWork), pause(MAX_START_DELAY_MS, givenUp)])
      }
      givenUp.throwIfAborted()
      return this.#join(shareSession({ ...settings, assets }))
    }
    // A page that joined during a wipe would be closed by it, or would read the rows that are to go.
    const session = await warnIfStalled(
      betweenWipes(settings.scope, join, givenUp),
      `wipe() has not finished in some tab; ${caller} carries on once it does`,
    )
    await Promise.race([session.opened, whenAborted(givenUp)])
    givenUp.throwIfAborted()
    this.#hasOpened = true
  }

  /** A test's database shares nothing with the others in its process, and so has a session of its own. */
  async #openInTest(session: Session): Promise<void> {
    this.#join({ session, release: (reason) => session.close(reason) })
    await session.opened
    this.#hasOpened = true
  }

  #join(share: SessionShare): Session {
    const { session } = share
    this.#share = share
    const stopFollowingSession = session.lifetime.onEnd((reason) => this.lifetime.end(reason))
    this.lifetime.onEnd(stopFollowingSession)
    for (const use of this.#waitingForSession.splice(0)) use(session)
    return session
  }

  #onOpenFailed(error: unknown, { caller, signal }: CheckedOptions): never {
    if (this.isOnServer) throw error
    if (error instanceof TabstepError) void this.close(error)
    else if (signal?.aborted) void this.close(new TabstepError('closed', `${caller} was aborted`))
    else void this.close(new TabstepError('internal', `${caller} failed (${error})`, { cause: error }))
    throw error
  }
}

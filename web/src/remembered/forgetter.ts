import { Listeners } from '../base/listeners.js'
import { watchPageLifecycle } from '../tabs/page-lifecycle.js'
import type { Session, SessionSettings } from '../tabs/session.js'
import { whenAborted } from '../tabs/signals.js'
import { ALL_GROUPS, Cache, type Group, type Origin, SQL_GROUP } from './cache.js'
import { withdrawTrust } from './trust.js'

/** How long a write waits for IndexedDB, before it makes the results void in another way. */
const DELETION_TIMEOUT_MS = 1000

/** A wipe waits longer, since void results are still a user's rows on the disk. */
const ERASURE_TIMEOUT_MS = 10_000

const forgettersInThisPage = new Map<string, Forgetter>()

/**
 * Makes one database's remembered results void, which is laws E2 and E3 of docs/internals/laws.md. Every page
 * does that, whether or not it remembers any itself. Nothing here fails, or waits long.
 */
export class Forgetter {
  readonly #cache: Cache
  /** The channel's messages are lists of the groups that have been forgotten. */
  readonly #channelName: string
  readonly #listeners = new Listeners<readonly Group[]>()
  /** The deletion that has yet to begin. Groups join it until the one before it is over. */
  #nextDeletion: { groups: Set<Group>; done: Promise<void> } | undefined
  #lastDeletion = Promise.resolve()
  /** True from the timeout of a deletion until IndexedDB next answers. */
  #isStalled = false

  static of(scope: string): Forgetter {
    const forgetter = forgettersInThisPage.get(scope) ?? new Forgetter(scope)
    forgettersInThisPage.set(scope, forgetter)
    return forgetter
  }

  private constructor(scope: string) {
    this.#cache = Cache.of(scope)
    this.#channelName = `${scope}/forgotten`
  }

  /** Resolves once no tab can recall a result of these groups that was read before now. */
  forget(groups: Iterable<Group>): Promise<void> {
    const given = [...groups]
    this.#nextDeletion ??= this.#lineUpDeletion()
    const deletion = this.#nextDeletion
    for (const group of given) deletion.groups.add(group)
    this.#listeners.notify(given)
    return deletion.done
  }

  /** Forgets every group, and takes even void results off the disk. It warns if it cannot. */
  async erase(): Promise<void> {
    await this.forget([ALL_GROUPS])
    const timeout = AbortSignal.timeout(ERASURE_TIMEOUT_MS)
    try {
      await Promise.race([this.#cache.deleteGroups([ALL_GROUPS]), whenAborted(timeout)])
      timeout.throwIfAborted()
    } catch (error) {
      const message =
        'tabstep could not delete remembered results from IndexedDB. Any that are there will never be shown.'
      console.warn(message, error)
    }
  }

  /** Tells `listener` of the groups that any tab forgets, until `signal` aborts. */
  watch(listener: (groups: readonly Group[]) => void, signal: AbortSignal): void {
    const removeListener = this.#listeners.add(listener)
    const channel = new BroadcastChannel(this.#channelName)
    channel.onmessage = ({ data }) => listener(data)
    signal.addEventListener('abort', () => {
      removeListener()
      channel.close()
    })
    watchPageLifecycle(signal, {
      // A page that is not running may miss messages.
      onSuspend: () => listener([ALL_GROUPS]),
      onResume() {},
      onVisibility() {},
      onOnline() {},
    })
  }

  /** Forgets what a session finds to be of a lost store, an earlier version of the app, a dropped collection, or from before an eviction. */
  followSession(session: Session, { version, drop }: SessionSettings): void {
    // A session is told of the count as it opens too, in case no tab lived to forget.
    session.evictions.add(({ declared: { table }, evictions }) => {
      void this.#forgetObsolete(({ group, evictions: known = {} }) => {
        const knownCount = Object.hasOwn(known, table.name) ? (known[table.name] as number) : 0
        return [table.name, SQL_GROUP].includes(group) && knownCount < evictions
      })
    })
    let knownStoreId: string | undefined
    let knewOfLoss = false
    session.statusChanges.add(() => {
      const { storeId, storeError } = session
      // A file that has gone back keeps its id, so only the error tells of that loss.
      const reportsLoss = storeError?.code === 'store-lost' || storeError?.code === 'storage-damaged'
      const isNewLoss = reportsLoss && !knewOfLoss
      const isNewStore = storeId !== knownStoreId
      knownStoreId = storeId
      knewOfLoss = reportsLoss
      if (isNewLoss) void this.forget([ALL_GROUPS])
      if (!isNewStore) return
      void this.#forgetObsolete(
        (origin) =>
          origin.storeId !== storeId ||
          origin.appVersion < version ||
          origin.collections.some((name) => drop.includes(name)),
      )
    })
  }

  async #forgetObsolete(isObsolete: (origin: Origin & { group: Group }) => boolean): Promise<void> {
    const groups = await this.#cache.findGroups(isObsolete).catch(() => [ALL_GROUPS])
    if (groups.length > 0) await this.forget(groups)
  }

  #lineUpDeletion() {
    const groups = new Set<Group>()
    const done = this.#lastDeletion.then(async () => {
      this.#nextDeletion = undefined
      const forgotten = [...groups]
      const isDeleted = await this.#delete(forgotten)
      if (!isDeleted) withdrawTrust()
      this.#announce(forgotten)
    })
    this.#lastDeletion = done
    return { groups, done }
  }

  /** Resolves with whether the groups were deleted in time. If not, that may still happen later. */
  #delete(groups: Group[]): Promise<boolean> {
    return new Promise((resolve) => {
      if (this.#isStalled) resolve(false)
      const timer = setTimeout(() => {
        this.#isStalled = true
        resolve(false)
      }, DELETION_TIMEOUT_MS)
      const finish = (isDeleted: boolean) => {
        clearTimeout(timer)
        this.#isStalled = false
        resolve(isDeleted)
      }
      this.#cache.voidGroups(groups).then(
        () => finish(true),
        () => finish(false),
      )
    })
  }

  /** This page is told again too, since it may have recalled a result while the deletion was under way. */
  #announce(groups: Group[]): void {
    this.#listeners.notify(groups)
    const channel = new BroadcastChannel(this.#channelName)
    channel.postMessage(groups)
    channel.close()
  }
}

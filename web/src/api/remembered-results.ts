import { type Command, VERSION } from '../bridge/protocol.js'
import { ALL_GROUPS, Cache, type Group, type Question, type Seal, SQL_GROUP } from '../remembered/cache.js'
import { Forgetter } from '../remembered/forgetter.js'
import { SaveQueue } from '../remembered/save-queue.js'
import type { CheckedOptions } from './open-options.js'
import type { SessionClient } from './session-client.js'

/** Returns undefined for a database that remembers nothing. */
export function startRemembering(
  client: SessionClient,
  { settings, remember }: CheckedOptions,
  { showsEarly }: { showsEarly: boolean },
): RememberedResults | undefined {
  if (!client.canRun) return undefined
  if (!remember) void Forgetter.of(settings.scope).forget([ALL_GROUPS])
  return remember && showsEarly ? new RememberedResults(client, settings) : undefined
}

/** It is undefined for SQL and for a nested query, which may read many. */
function onlyCollectionOf(command: Command): string | undefined {
  return command.type === 'subscribe' || command.type === 'select' ? command.collection : undefined
}

/** What the remembered queries of one `Database` share. */
export class RememberedResults {
  readonly cache: Cache
  readonly saveQueue: SaveQueue
  readonly #client: SessionClient
  readonly #settings: CheckedOptions['settings']
  readonly #watchers = new Set<{ group: Group; onForgotten(): void }>()
  /** Present while there are watchers. Aborting it stops the news from the forgetter. */
  #listening: AbortController | undefined

  constructor(client: SessionClient, settings: CheckedOptions['settings']) {
    this.#client = client
    this.#settings = settings
    this.cache = Cache.of(settings.scope)
    this.saveQueue = new SaveQueue(client.lifetime.signal)
  }

  /** Resolves with a remembered answer, if there is one. The workers' start waits for that, which it would slow. */
  recall(question: Question): Promise<string | undefined> {
    const reading = this.cache.read(question)
    this.#client.startAfter(reading)
    return reading
  }

  /**
   * Two remembered results may be of different moments. So those of one collection of an atomic group
   * could show a part of a transaction between them (law M3).
   */
  canRemember(command: Command): boolean {
    const collection = onlyCollectionOf(command)
    return !this.#settings.declared.some(({ spec }) => spec.name === collection && spec.group)
  }

  questionOf(command: Command): Question {
    const { version, declared } = this.#settings
    const group = onlyCollectionOf(command) ?? SQL_GROUP
    const canBeRead = declared.filter(({ table }) => group === SQL_GROUP || group === table.name)
    const specs = canBeRead.map(({ spec }) => spec)
    // An answer is kept as the runtime sent it, so it holds only for this version of the protocol.
    return { group, text: JSON.stringify([VERSION, version, specs, command]) }
  }

  /** Calls `onForgotten` when any tab forgets the group, until `signal` aborts. */
  watch(group: Group, onForgotten: () => void, signal: AbortSignal): void {
    const watcher = { group, onForgotten }
    this.#watchers.add(watcher)
    if (!this.#listening) {
      this.#listening = new AbortController()
      Forgetter.of(this.#settings.scope).watch((groups) => this.#onForgotten(groups), this.#listening.signal)
    }
    signal.addEventListener('abort', () => {
      this.#watchers.delete(watcher)
      if (this.#watchers.size > 0) return
      this.#listening?.abort()
      this.#listening = undefined
    })
  }

  /** Resolves with the seal for an answer that is read from now on, or with undefined if none may be saved. */
  async takeSeal(group: Group): Promise<Seal | undefined> {
    const { scope, version, declared } = this.#settings
    const { session, lifetime } = this.#client
    // The rows of a store in memory must not reach the disk.
    if (!session?.storeId || session.storage === 'memory') return undefined
    const collections = declared.map(({ table }) => table.name)
    const counts = Array.from(session.collectionHosts, ([name, host]) => [name, host.evictions])
    const origin = {
      storeId: session.storeId,
      appVersion: version,
      collections,
      evictions: Object.fromEntries(counts),
    }
    const seal = await this.cache.takeSeal(group, origin, lifetime.signal)
    // The group's mark is another store's. Forgetting it brings on another save.
    if (!seal) await Forgetter.of(scope).forget([group])
    return seal
  }

  #onForgotten(groups: readonly Group[]): void {
    this.saveQueue.onWrite()
    const isAll = groups.includes(ALL_GROUPS)
    for (const { group, onForgotten } of [...this.#watchers]) {
      if (isAll || groups.includes(group)) onForgotten()
    }
  }
}

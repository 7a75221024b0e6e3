// One database's remembered results, at rest. docs/internals/remembered-results.md says why they can be trusted.

import { readWipeMarkerOrThrow } from '../tabs/wipe-marker.js'
import { BY_AGE, connectEarly, keysFrom, transact } from './indexed-db.js'
import { readOrCreateTrust, readTrust } from './trust.js'

/** The most results that one database keeps. The oldest go first. */
const MAX_RESULTS = 100

/** Results are forgotten a group at a time. A collection's queries and counts are a group, under its name. */
export type Group = string

/** SQL may read any collection, so all statements are one group. Nested queries are in it too. */
export const SQL_GROUP: Group = ''

/** Stands for every group of a database. */
export const ALL_GROUPS: Group = '*'

/** Names a result. */
export interface Question {
  group: Group
  /** All that the answer depends on, apart from the rows: the query, and the declarations. */
  text: string
}

/** What the results of a group were read from. */
export interface Origin {
  storeId: string
  appVersion: number
  collections: string[]
  /** By collection, how many evictions were known of. An earlier release's marks have none. */
  evictions?: Record<string, number>
}

/** A group's results hold only while it has this mark. A mark that is deleted never comes back. */
interface Mark extends Origin {
  token: string
  group: Group
}

/** A result holds while all of these are as they were before it was read. */
export type Seal = [mark: string | undefined, wipeMarker: string | undefined, trust: string | null]

interface Entry {
  /** The hash of the database's scope. */
  owner: string
  savedAt: number
  answer: string
  /** The hash of the key, the seal and the answer. It fails to match if any has changed or is damaged. */
  checksum: string
}

const cachesInThisPage = new Map<string, Cache>()

/** Its methods reject if the browser's storage fails. */
export class Cache {
  readonly #scope: string
  /** Every key begins with this. It is a hash, so that no key names the user. */
  readonly #owner: Promise<string>

  /** Reads of results share the one that is under way. No wipe can end before it does. */
  #wipeMarkerRead: Promise<string | undefined> | undefined

  static of(scope: string): Cache {
    const cache = cachesInThisPage.get(scope) ?? new Cache(scope)
    cachesInThisPage.set(scope, cache)
    return cache
  }

  private constructor(scope: string) {
    this.#scope = scope
    this.#owner = hash(scope)
  }

  /** Resolves with the answer to a question, unless there is none that holds. */
  async read(question: Question): Promise<string | undefined> {
    // Nothing can have been saved, as on a first visit, where IndexedDB would be slow to say so.
    if (!readTrust()) return undefined
    connectEarly()
    this.#wipeMarkerRead ??= readWipeMarkerOrThrow(this.#scope).finally(() => {
      this.#wipeMarkerRead = undefined
    })
    const [wipeMarker, { key, mark, entry }] = await Promise.all([
      this.#wipeMarkerRead,
      this.#readRecords(question),
    ])
    if (!mark || !entry) return undefined
    const checksum = await checksumOf(key, [mark.token, wipeMarker, readTrust()], entry.answer)
    return checksum === entry.checksum ? entry.answer : undefined
  }

  async #readRecords(question: Question) {
    const key = await this.#keyOf(question)
    const [owner, group] = key
    const requests = await transact('read', ({ marks, results }) => ({
      mark: marks.get([owner, group]) as IDBRequest<Mark | undefined>,
      entry: results.get(key) as IDBRequest<Entry | undefined>,
    }))
    return { key, mark: requests.mark.result, entry: requests.entry.result }
  }

  /** Resolves with the seal for an answer that is read from now on. It is undefined if the group is another store's. */
  async takeSeal(group: Group, origin: Origin, signal: AbortSignal): Promise<Seal | undefined> {
    const trust = readOrCreateTrust()
    const wipeMarker = await readWipeMarkerOrThrow(this.#scope)
    // That may have waited for a wipe, which must not be followed by a new mark.
    signal.throwIfAborted()
    const mark = (await this.#readMark(group)) ?? (await this.#addMark(group, origin))
    return mark?.storeId === origin.storeId ? [mark.token, wipeMarker, trust] : undefined
  }

  async #readMark(group: Group): Promise<Mark | undefined> {
    const owner = await this.#owner
    const request = await transact('read', ({ marks }) => marks.get([owner, group]))
    return request.result
  }

  async #addMark(group: Group, origin: Origin): Promise<Mark> {
    const owner = await this.#owner
    const mark: Mark = { ...origin, group, token: crypto.randomUUID() }
    try {
      await transact('write', ({ marks }) => marks.add(mark, [owner, group]))
      return mark
    } catch (error) {
      // Another tab may have added one first.
      const other = await this.#readMark(group)
      if (!other) throw error
      return other
    }
  }

  async write(question: Question, seal: Seal, answer: string): Promise<void> {
    const key = await this.#keyOf(question)
    const [owner, group] = key
    const entry: Entry = { owner, savedAt: Date.now(), answer, checksum: await checksumOf(key, seal, answer) }
    const { mark, oldestFirst } = await transact('write', ({ marks, results }) => {
      results.put(entry, key)
      return {
        mark: marks.get([owner, group]) as IDBRequest<Mark | undefined>,
        oldestFirst: results.index(BY_AGE).getAllKeys(keysFrom(owner)),
      }
    })
    // The group may have been forgotten since the seal was taken, as by a wipe while this page was frozen.
    const [sealedMark] = seal
    const isVoid = mark.result?.token !== sealedMark
    await this.#deleteResults(isVoid ? [key] : oldestFirst.result.slice(0, -MAX_RESULTS))
  }

  async delete(question: Question): Promise<void> {
    await this.#deleteResults([await this.#keyOf(question)])
  }

  async #deleteResults(keys: IDBValidKey[]): Promise<void> {
    if (keys.length === 0) return
    await transact('write', ({ results }) => keys.map((key) => results.delete(key)))
  }

  /** Makes void the results of these groups. If they have no mark, that needs no write to the disk. */
  async voidGroups(groups: readonly Group[]): Promise<void> {
    const ranges = await this.#rangesOf(groups)
    const counts = await transact('read', ({ marks }) => ranges.map((range) => marks.count(range)))
    if (counts.some(({ result }) => result > 0)) await this.deleteGroups(groups)
  }

  /** It only deletes, so it works when the quota is full. */
  async deleteGroups(groups: readonly Group[]): Promise<void> {
    const ranges = await this.#rangesOf(groups)
    await transact('writeDurably', ({ marks, results }) => {
      for (const range of ranges) {
        marks.delete(range)
        results.delete(range)
      }
    })
  }

  /** Resolves with the groups whose origin is obsolete. */
  async findGroups(isObsolete: (origin: Origin & { group: Group }) => boolean): Promise<Group[]> {
    const owner = await this.#owner
    const request: IDBRequest<Mark[]> = await transact('read', ({ marks }) => marks.getAll(keysFrom(owner)))
    return request.result.filter(isObsolete).map(({ group }) => group)
  }

  async #rangesOf(groups: readonly Group[]): Promise<IDBKeyRange[]> {
    const owner = await this.#owner
    return groups.map((group) => (group === ALL_GROUPS ? keysFrom(owner) : keysFrom(owner, group)))
  }

  async #keyOf({ group, text }: Question): Promise<[owner: string, group: Group, question: string]> {
    return Promise.all([this.#owner, group, hash(text)])
  }
}

function checksumOf(key: string[], seal: Seal, answer: string): Promise<string> {
  return hash(JSON.stringify([key, seal, answer]))
}

async function hash(text: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))
  return btoa(String.fromCharCode(...new Uint8Array(digest)))
}

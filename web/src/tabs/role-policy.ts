// Which roles a page asks for, and when.
//
// Where the browser suspends hidden pages without warning, a hidden page *rests*: it runs no source,
// waits in no line, and has the file only while its own runtime is waiting for the store.

import type { Lifetime } from '../api/lifetime.js'
import type { Manner, Role } from './role.js'
import { locksRefused } from './scope.js'
import { watchForSleeper } from './silent-holders.js'
import { wipedError } from './wipe-marker.js'

/**
 * How many writes a resting page uploads after it was hidden, or last wrote. Each takes the file
 * for a moment, so a long backlog would make it likely that the page is suspended with it.
 */
const RESTING_UPLOADS = 5

/** How long a resting page has for its calls before it looks whether another is in line, and how often it looks again. */
const LOOK_MS = 1000

/**
 * A page that was `away` from the leader's lock may have slept through a wipe. It is `checking`
 * before it is `present` again, because its roles would make the database anew, and fill it.
 */
type Phase = 'present' | 'away' | 'checking'

export interface RoleSet {
  leader: Role
  owners: Role[]
  uploader: Role | undefined
}

export class Roles {
  readonly #life: Lifetime
  readonly #set: RoleSet
  readonly #all: Role[]
  readonly #lastWipe: () => Promise<string | undefined>
  readonly #knownWipe: Promise<string | undefined>
  #phase: Phase = 'present'
  #checks = 0
  #awake = false
  #visible = true
  #mayRest = false
  /** The runtime's last word, which it gives only while the page is hidden. */
  #needsStore = true
  #unsent = 0
  #uploadsLeft = 0
  /** It runs while the page is hidden. */
  #lookTimer: ReturnType<typeof setInterval> | undefined

  constructor(scope: string, life: Lifetime, set: RoleSet, lastWipe: () => Promise<string | undefined>) {
    const { leader, owners, uploader } = set
    this.#life = life
    this.#set = set
    this.#all = [leader, ...owners, ...(uploader ? [uploader] : [])]
    this.#lastWipe = lastWipe
    this.#knownWipe = lastWipe()
    const impatient = () => leader.waiting && (this.#visible || this.#needsStore)
    watchForSleeper(scope, life.signal, impatient, () => leader.seize())
    life.watch(() => clearInterval(this.#lookTimer))
  }

  setAwake(awake: boolean): void {
    this.#awake = awake
    this.#update()
  }

  setVisible(visible: boolean): void {
    if (this.#visible && !visible) {
      // Only the runtime knows whether a call is under way, and it is yet to say.
      this.#needsStore = true
      this.#uploadsLeft = this.#unsent > 0 ? RESTING_UPLOADS : 0
      this.#lookTimer = setInterval(() => this.#makeWay(), LOOK_MS)
    }
    if (visible) clearInterval(this.#lookTimer)
    this.#visible = visible
    this.#update()
  }

  /** Says whether the page is to rest when it is hidden. */
  setMayRest(mayRest: boolean): void {
    this.#mayRest = mayRest
    this.#update()
  }

  setNeedsStore(needsStore: boolean): void {
    this.#needsStore = needsStore
    this.#update()
  }

  setUnsent(unsent: number): void {
    // A write that reached another page's store is that page's to upload.
    const wroteHere = unsent > this.#unsent && this.#set.leader.held
    if (wroteHere) this.#uploadsLeft = RESTING_UPLOADS
    if (unsent === 0) this.#uploadsLeft = 0
    this.#unsent = unsent
    this.#update()
  }

  /** Counts an upload that has ended. A resting page does not wait to try a failed one again. */
  noteUpload(failed: boolean): void {
    this.#uploadsLeft = failed ? 0 : Math.max(0, this.#uploadsLeft - 1)
    this.#update()
  }

  /** Gives up every role, and resolves when they are free for other pages. */
  async resign(): Promise<void> {
    await Promise.all(this.#all.map((role) => role.resign()))
  }

  get #resting(): boolean {
    return this.#mayRest && !this.#visible
  }

  /** How the page asks for a role now, if it wants it at all. */
  #mannerFor(role: Role): Manner | undefined {
    if (!this.#awake) return undefined
    if (!this.#resting) return 'inLine'
    if (role === this.#set.leader && this.#needsStore) return 'ifFree'
    if (role === this.#set.uploader && this.#uploadsLeft > 0) return 'ifFree'
    return undefined
  }

  #update(): void {
    if (this.#life.reason) return
    if (!this.#mannerFor(this.#set.leader)) this.#leave()
    else if (this.#phase === 'away') void this.#checkForWipe()
    for (const role of this.#all) {
      const manner = this.#mannerFor(role)
      if (!manner) void role.resign()
      else if (this.#phase === 'present') role.seek(manner, (cause) => this.#life.end(locksRefused(cause)))
    }
  }

  #leave(): void {
    const { leader } = this.#set
    // A page that has yet to ask for the lock has only just looked for a wipe.
    if (leader.held || leader.waiting || this.#phase === 'checking') this.#phase = 'away'
  }

  async #checkForWipe(): Promise<void> {
    this.#phase = 'checking'
    this.#checks++
    const check = this.#checks
    const [before, now] = await Promise.all([this.#knownWipe, this.#lastWipe()])
    if (now && now !== before) this.#life.end(wipedError())
    if (check !== this.#checks || this.#phase !== 'checking') return
    this.#phase = 'present'
    this.#update()
  }

  /** Passes a resting page's roles to pages in line. Their store answers its calls as well as its own. */
  async #makeWay(): Promise<void> {
    if (!this.#resting || !this.#all.some((role) => role.held)) return
    const { pending = [] } = await navigator.locks.query().catch((): LockManagerSnapshot => ({}))
    for (const role of this.#all) {
      const wanted = pending.some(({ name }) => name === role.name)
      if (wanted && this.#resting) role.passOn()
    }
  }
}

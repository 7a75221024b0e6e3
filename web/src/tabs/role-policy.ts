// Which roles a page asks for, and when.
//
// Where the browser suspends hidden pages without warning, a hidden page *rests*: it runs no source,
// joins no lock's queue, and has the file only while its own runtime is waiting for the store.

import type { Lifetime } from '../base/lifetime.js'
import { locksRefusedError } from './locks.js'
import type { Platform } from './platform.js'
import type { LockRequestMode, Role } from './role.js'
import { wipedError } from './wipe-marker.js'

/**
 * How many writes a resting page uploads after it was hidden, or last wrote. Each takes the file
 * for a moment, so a long backlog would make it likely that the page is suspended with it.
 */
const RESTING_UPLOADS = 5

/** How often a resting page that holds a role checks whether another page is queued for it. */
const QUEUE_CHECK_MS = 1000

/**
 * A page that stopped asking for the leader's lock may have been suspended through a wipe. It must
 * check for one before it takes any role again, because its roles would make the database anew, and fill it.
 */
type Phase =
  | 'active' // It asks for the roles that it wants.
  | 'away' // It has stopped asking for the leader's lock.
  | 'checkingForWipe' // It wants that lock again, and is reading the wipe marker.

export interface Roles {
  leader: Role
  /** One for each atomic group, and for each other collection that has a source. */
  owners: Role[]
  uploader: Role | undefined
  standby: Role
}

type ReadWipeMarker = () => Promise<string | undefined>

/** Is told of the page's state, and requests or resigns each role to suit. */
export class RolePolicy {
  readonly #lifetime: Lifetime
  readonly #roles: Roles
  readonly #allRoles: Role[]
  readonly #readWipeMarker: ReadWipeMarker
  readonly #markerAtOpen: Promise<string | undefined>
  #phase: Phase = 'active'
  /** Counts the checks for a wipe, so that one which a later one has overtaken can tell. */
  #wipeChecks = 0
  /** False while the page is frozen or in the back/forward cache. */
  #running = false
  #visible = true
  #mayRest = false
  /** Whether the database is open, on another page's store. */
  #isFollower = false
  /**
   * Whether the runtime has a request that the store has not answered. It reports that only while the
   * page is hidden.
   */
  #needsStore = true
  #unsentWrites = 0
  /** How many more uploads the page may make while it rests. */
  #uploadsLeft = 0
  /** It runs while the page is hidden. */
  #queueCheckTimer: ReturnType<typeof setInterval> | undefined

  constructor(platform: Platform, lifetime: Lifetime, roles: Roles, readWipeMarker: ReadWipeMarker) {
    const { leader, owners, uploader, standby } = roles
    this.#lifetime = lifetime
    this.#roles = roles
    this.#allRoles = [leader, ...owners, ...(uploader ? [uploader] : []), standby]
    this.#readWipeMarker = readWipeMarker
    this.#markerAtOpen = readWipeMarker()
    const needsLeader = () => leader.waiting && (this.#visible || this.#needsStore)
    platform.watchForSilentLeader(lifetime.signal, needsLeader, () => leader.steal())
    lifetime.onEnd(() => clearInterval(this.#queueCheckTimer))
  }

  setRunning(running: boolean): void {
    this.#running = running
    this.#updateRoles()
  }

  setVisible(visible: boolean): void {
    const becameHidden = this.#visible && !visible
    if (becameHidden) {
      // Assume that a request is under way until the runtime, which alone knows, says otherwise.
      this.#needsStore = true
      this.#uploadsLeft = this.#unsentWrites > 0 ? RESTING_UPLOADS : 0
      this.#queueCheckTimer = setInterval(() => this.#passRolesToQueuedPages(), QUEUE_CHECK_MS)
    }
    if (visible) clearInterval(this.#queueCheckTimer)
    this.#visible = visible
    this.#updateRoles()
  }

  /** Says whether the page is to rest when it is hidden. */
  setMayRest(mayRest: boolean): void {
    this.#mayRest = mayRest
    this.#updateRoles()
  }

  setFollower(isFollower: boolean): void {
    this.#isFollower = isFollower
    this.#updateRoles()
  }

  setNeedsStore(needsStore: boolean): void {
    this.#needsStore = needsStore
    this.#updateRoles()
  }

  setUnsentWrites(count: number): void {
    // A write that reached another page's store is that page's to upload.
    const wroteHere = count > this.#unsentWrites && this.#roles.leader.held
    if (wroteHere) this.#uploadsLeft = RESTING_UPLOADS
    if (count === 0) this.#uploadsLeft = 0
    this.#unsentWrites = count
    this.#updateRoles()
  }

  /** Counts an upload that has ended. A resting page does not wait to try a failed one again. */
  onUploadEnded(failed: boolean): void {
    this.#uploadsLeft = failed ? 0 : Math.max(0, this.#uploadsLeft - 1)
    this.#updateRoles()
  }

  /** Gives up every role, and resolves when they are free for other pages. */
  async resignAll(): Promise<void> {
    await Promise.all(this.#allRoles.map((role) => role.resign()))
  }

  get #resting(): boolean {
    return this.#mayRest && !this.#visible
  }

  /** How the page asks for a role now. It is undefined if the page does not want the role. */
  #requestModeFor(role: Role): LockRequestMode | undefined {
    if (!this.#running) return undefined
    // Where pages rest, the visible one leads, so no page can tell that it is next.
    if (role === this.#roles.standby) return this.#isFollower && !this.#mayRest ? 'queue' : undefined
    if (!this.#resting) return 'queue'
    if (role === this.#roles.leader && this.#needsStore) return 'ifFree'
    if (role === this.#roles.uploader && this.#uploadsLeft > 0) return 'ifFree'
    return undefined
  }

  #updateRoles(): void {
    if (this.#lifetime.hasEnded) return
    const wantsToLead = this.#requestModeFor(this.#roles.leader) !== undefined
    if (!wantsToLead) this.#goAway()
    else if (this.#phase === 'away') void this.#checkForWipe()

    const onRefusal = (cause: unknown) => this.#lifetime.end(locksRefusedError(cause))
    for (const role of this.#allRoles) {
      const mode = this.#requestModeFor(role)
      if (!mode) void role.resign()
      else if (this.#phase === 'active') role.request(mode, onRefusal)
    }
  }

  #goAway(): void {
    const { leader } = this.#roles
    // A page that has not asked for the lock yet stays active, since open() has only just waited out any wipe.
    const hasAsked = leader.held || leader.waiting
    if (hasAsked || this.#phase === 'checkingForWipe') this.#phase = 'away'
  }

  async #checkForWipe(): Promise<void> {
    this.#phase = 'checkingForWipe'
    this.#wipeChecks++
    const thisCheck = this.#wipeChecks
    const [markerAtOpen, markerNow] = await Promise.all([this.#markerAtOpen, this.#readWipeMarker()])
    if (markerNow && markerNow !== markerAtOpen) this.#lifetime.end(wipedError())
    const wentAwayMeanwhile = thisCheck !== this.#wipeChecks || this.#phase !== 'checkingForWipe'
    if (wentAwayMeanwhile) return
    this.#phase = 'active'
    this.#updateRoles()
  }

  /** A resting page gives way to any page that is queued. That page's store will answer this one's requests too. */
  async #passRolesToQueuedPages(): Promise<void> {
    if (!this.#resting || !this.#allRoles.some((role) => role.held)) return
    const { pending = [] } = await navigator.locks.query().catch((): LockManagerSnapshot => ({}))
    for (const role of this.#allRoles) {
      const anotherIsQueued = pending.some(({ name }) => name === role.lockName)
      if (anotherIsQueued && this.#resting) role.passOn()
    }
  }
}

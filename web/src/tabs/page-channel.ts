// The channel on which the pages of one database talk to each other, without their workers. Tabs of
// different releases share it, so its name and its messages must never change.

import type { Lifetime } from '../base/lifetime.js'
import type { RuntimeClient } from '../bridge/runtime-client.js'
import { suspendsWithoutWarning } from './page-lifecycle.js'
import type { Roles } from './role-policy.js'
import { wipedError } from './wipe-marker.js'

export interface PageMessage {
  /** The database has been wiped. */
  wiped?: true
  /** A roll call: every page that holds a role should say so. */
  ask?: true
  /** The answer to a roll call: the names of the locks that the sender holds. */
  holds?: string[]
}

const ROLL_CALL_MS = 3000

/**
 * How many roll calls a holder may miss before its role is stolen. Calls are counted, not time, so a page
 * that was itself suspended does not blame the holder.
 */
const MAX_UNANSWERED = 4

/** Where the browser suspends pages without warning, a silent one is far likelier suspended than busy. */
const MAX_UNANSWERED_IF_SUSPENDED = 2

export const openPageChannel = (scope: string) => new BroadcastChannel(`${scope}/pages`)

export function announceWipe(scope: string): void {
  const channel = openPageChannel(scope)
  channel.postMessage({ wiped: true } satisfies PageMessage)
  channel.close()
}

export interface Page {
  scope: string
  lifetime: Lifetime
  untilWiped: Lifetime
  roles: Roles
  runtime: RuntimeClient
}

/**
 * Ends both lifetimes when a wipe is announced, answers roll calls, and steals an owner's or the
 * uploader's role from a page that has gone silent. silent-holders.ts has the rule for the leader's role.
 */
export function joinPageChannel({ scope, lifetime, untilWiped, roles, runtime }: Page): void {
  const { leader, owners, uploader } = roles
  const stealable = uploader ? [...owners, uploader] : owners
  const channel = openPageChannel(scope)
  const post = (message: PageMessage) => channel.postMessage(message)
  const maxUnanswered = suspendsWithoutWarning() ? MAX_UNANSWERED_IF_SUSPENDED : MAX_UNANSWERED
  /** By the name of a role's lock, how many roll calls in a row its holder has missed. */
  const unanswered = new Map<string, number>()

  const answerRollCall = () => {
    const holds = [leader, ...stealable].filter((role) => role.held).map((role) => role.lockName)
    // Chromium delivers messages even to a frozen page, whose workers do nothing. So the runtime must answer first.
    if (holds.length > 0) runtime.ping(() => post({ holds }))
  }
  channel.onmessage = ({ data }: MessageEvent<PageMessage | null>) => {
    if (data?.wiped) {
      lifetime.end(wipedError())
      untilWiped.end(wipedError())
    }
    if (data?.ask) answerRollCall()
    for (const name of data?.holds ?? []) unanswered.delete(name)
  }

  const callRoll = () => {
    let wantsAnswer = false
    for (const role of stealable) {
      const missed = unanswered.get(role.lockName) ?? 0
      unanswered.delete(role.lockName)
      if (role.held || document.hidden) continue
      if (missed === maxUnanswered) role.steal()
      else unanswered.set(role.lockName, missed + 1)
      wantsAnswer = true
    }
    if (wantsAnswer) post({ ask: true })
  }
  const timer = setInterval(callRoll, ROLL_CALL_MS)

  untilWiped.onEnd(() => channel.close())
  lifetime.onEnd(({ code }) => {
    clearInterval(timer)
    // An outdated page still shows its rows, so it must still learn of a wipe.
    if (code !== 'outdated') channel.close()
  })
}

// What the pages of one database say to each other, without their workers. Every release
// understands these messages.

import type { Lifetime } from '../api/lifetime.js'
import type { Runtime } from '../bridge/runtime-client.js'
import { suspendsWithoutWarning } from './page-lifecycle.js'
import type { Role } from './role.js'
import { wipedError } from './wipe-marker.js'

export type Message = { wiped?: true; ask?: true; holds?: string[] }

const ROLL_CALL_MS = 3000

/** Calls are counted, not time, so a page that was itself asleep blames nobody. */
const MAX_UNANSWERED = 4

/** Where the browser suspends pages without warning, a silent one is far likelier asleep than busy. */
const MAX_UNANSWERED_IF_SUSPENDED = 2

export const channelOf = (scope: string) => new BroadcastChannel(`${scope}/pages`)

export function announceWipe(scope: string): void {
  const channel = channelOf(scope)
  channel.postMessage({ wiped: true } satisfies Message)
  channel.close()
}

/**
 * Ends `life` and `wiped` at a wipe, and takes over those of the `roles` whose holder's page has gone
 * silent. For the `leader` it only answers, since sleepers.ts has the rule for taking that role.
 */
export function joinPages(
  scope: string,
  life: Lifetime,
  wiped: Lifetime,
  leader: Role,
  roles: readonly Role[],
  runtime: Runtime,
): void {
  const channel = channelOf(scope)
  const post = (message: Message) => channel.postMessage(message)
  const patience = suspendsWithoutWarning() ? MAX_UNANSWERED_IF_SUSPENDED : MAX_UNANSWERED
  const unanswered = new Map<string, number>()
  channel.onmessage = ({ data }: MessageEvent<Message | null>) => {
    if (data?.wiped) {
      life.end(wipedError())
      wiped.end(wipedError())
    }
    const holds = [leader, ...roles].filter((role) => role.held).map((role) => role.name)
    // Chromium runs this handler even in a frozen page, whose workers do nothing.
    if (data?.ask && holds.length > 0) runtime.ping(() => post({ holds }))
    for (const name of data?.holds ?? []) unanswered.delete(name)
  }
  const timer = setInterval(() => {
    let ask = false
    for (const role of roles) {
      const count = unanswered.get(role.name) ?? 0
      unanswered.delete(role.name)
      if (role.held || document.hidden) continue
      if (count === patience) role.seize()
      else unanswered.set(role.name, count + 1)
      ask = true
    }
    if (ask) post({ ask })
  }, ROLL_CALL_MS)
  wiped.watch(() => channel.close())
  life.watch(({ code }) => {
    clearInterval(timer)
    // An outdated page still shows its rows, and must hear of a logout.
    if (code !== 'outdated') channel.close()
  })
}

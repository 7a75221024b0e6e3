// What the page shows is in its address, as in #channel=7&thread=… or #channel=7&at=2025-03-01T00:00:00Z.

import { useSyncExternalStore } from 'react'
import { useChat } from './context.js'

export interface Route {
  channel?: number | undefined
  /** The message whose replies are open. */
  thread?: string | undefined
  /** A moment of the channel's history, to show in the place of its latest messages. */
  at?: string | undefined
}

export function linkTo(route: Route): string {
  const given = Object.entries(route).filter(([, value]) => value !== undefined)
  return `#${new URLSearchParams(given)}`
}

export function useRoute(): Route {
  const { channels, messages } = useChat().db.collections
  const hash = useSyncExternalStore(onHashChange, () => location.hash)
  const { channel, thread, at = '' } = Object.fromEntries(new URLSearchParams(hash.slice(1)))
  // Anybody can edit an address, and a query throws on a value that does not fit its column.
  return {
    channel: channels.parseKey(channel),
    thread: messages.parseKey(thread),
    at: /^\d{4}-/.test(at) ? (new Date(at).toJSON() ?? undefined) : undefined,
  }
}

function onHashChange(listener: () => void) {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}

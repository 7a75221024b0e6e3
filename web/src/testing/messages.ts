// The messages between a test and the engine, which runs its WebAssembly.

import type { HttpRequest, HttpResponse } from '../bridge/protocol.js'

/** Names one request of one tab's runtime. */
export interface FetchId {
  tab: string
  fetch: number
}

/** A site is one test's store and tabs. The first message to one makes it. */
export interface Envelope<Message> {
  site: number
  message: Message
}

export type ToEngine =
  /** The store begins with the files that were saved under the name of its template, if any were. */
  | { type: 'openStore'; template: string }
  | { type: 'saveTemplate'; template: string }
  | { type: 'openTab'; tab: string }
  | { type: 'closeTab'; tab: string }
  | { type: 'commands'; tab: string; json: string }
  | ({ type: 'response'; head: HttpResponse; body: string } & FetchId)
  /** Asks for a `drained`, once the store and the runtimes have nothing left to do but wait. */
  | { type: 'drain' }
  | { type: 'close' }

export type FromEngine =
  | { type: 'events'; tab: string; json: string }
  | ({ type: 'request'; request: HttpRequest } & FetchId)
  | ({ type: 'abort' } & FetchId)
  | { type: 'drained' }
  /** Nothing has happened for a while, since the engine had so many messages that `showsActivity`. */
  | { type: 'idle'; activities: number }
  | { type: 'crashed'; message: string }

/** A source that is offline fails for ever, which is no reason for a process to stay. */
export function showsActivity(message: ToEngine): boolean {
  return message.type !== 'response' || !message.head.failure
}

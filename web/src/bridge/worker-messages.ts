// The messages between a page and its workers that never reach Go. protocol.ts has the others.

import type { Fault } from './protocol.js'

/** The first message to either worker, and to a store's worker the first of each later term. */
export interface Start {
  wasm: string
  /** Names the database's channels, locks and directory. */
  scope: string
  /** The tab's id for the runtime, and the term for the store. */
  id: string
  /** Whether the store may do without OPFS. */
  memory?: boolean
  /** Whether the store's page gives up the file whenever it is hidden. */
  rests?: boolean
  /** Where a runtime asks for its connections. */
  slots?: MessagePort
  /** Where a runtime's previewer takes commands and early requests, and sends events. Only a page's first runtime has it. */
  previews?: MessagePort
}

/** The first message to a store's worker that is only to get ready. A `Start` then begins its first term. */
export interface StandBy extends Pick<Start, 'wasm' | 'scope'> {
  standBy: true
}

/** A worker's first message, before the URL of its module is added. */
export type FirstMessage = Omit<Start, 'wasm'> | Omit<StandBy, 'wasm'>

/** Ends a store's term. After `rest` its worker stays for another, if it can. */
export type Stop = 'close' | 'rest'

export interface SlotRequest {
  origin: string
  live: boolean
}

/** Without a request, it gives the slot of that id back. */
export interface SlotMessage {
  id: number
  request?: SlotRequest
}

export interface SlotAnswer {
  id: number
  granted: boolean
}

/**
 * A worker's last message. After `crashed` another may fare better; after `refused` none would.
 * After `rested` a store's worker has no file, and waits for its next term.
 */
export interface Exit {
  how: 'refused' | 'crashed' | 'closed' | 'rested'
  error?: Fault
}

import type { Lifetime } from '../base/lifetime.js'
import type { RememberedResults } from './remembered-results.js'
import type { SessionClient } from './session-client.js'
import type { WriteGate } from './write-gate.js'

/** What the collections, queries and writes of one `Database` share. */
export interface DatabaseContext {
  scope: string
  client: SessionClient
  /** The client's. It ends when this `Database` closes. */
  lifetime: Lifetime
  canUpload: boolean
  /** Whether queries show rows that the store does not have yet. They do in a database from `createDatabase`. */
  showsEarly: boolean
  /** It is undefined unless the database remembers results. */
  remembered: RememberedResults | undefined
  /** It is undefined unless the database can show previews. */
  writeGate: WriteGate | undefined
}

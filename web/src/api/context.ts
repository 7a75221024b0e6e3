import type { Lifetime } from '../base/lifetime.js'
import type { NestedSpec } from '../bridge/protocol.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import type { EarlyUpdates } from './early-updates.js'
import type { RememberedResults } from './remembered-results.js'
import type { SessionClient } from './session-client.js'
import type { WriteGate } from './write-gate.js'

/** What the collections, queries and writes of one `Database` share. */
export interface DatabaseContext {
  scope: string
  declared: readonly DeclaredCollection[]
  client: SessionClient
  /** The client's. It ends when this `Database` closes. */
  lifetime: Lifetime
  canUpload: boolean
  /** Whether queries show rows that the store does not have yet. They do in a database from `createDatabase`. */
  showsEarly: boolean
  /** By the collection's name. It is undefined unless the database shows early rows. */
  earlyUpdates: ReadonlyMap<string, EarlyUpdates> | undefined
  /** It is undefined unless the database remembers results. */
  remembered: RememberedResults | undefined
  /** It is undefined unless the database can show previews. */
  writeGate: WriteGate | undefined
}

/**
 * Returns a query as a binding should compare it with others. A route that swaps a temporary key for the
 * real one then still has the same query, whose rows stay on screen.
 */
export function comparable({ client }: DatabaseContext, query: NestedSpec): NestedSpec {
  return client.session?.temporaryKeys?.queryWithFirstKeys(query) ?? query
}

import type { Lifetime } from '../base/lifetime.js'
import type { RuntimeClient } from '../bridge/runtime-client.js'

/** What the collections, queries and writes of one `Database` share. */
export interface DatabaseContext {
  runtime: RuntimeClient
  /** Ends when this `Database` closes. The runtime may outlive it, since equal calls of `open` share one. */
  lifetime: Lifetime
  /** Ends when the database is wiped, even if that comes after the page has become outdated. */
  untilWiped: Lifetime
}

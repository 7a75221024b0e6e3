// The two ways to a database.

import type { Schema } from '../schema/declaration.js'
import { Database } from './database.js'
import { checkOpenOptions, type OpenOptions } from './open-options.js'

/**
 * Returns a database at once, and opens it meanwhile. Its queries can show rows before the store has answered,
 * and all other calls wait their turn. On a server it starts nothing. It throws if the options are wrong.
 */
export function createDatabase<const S extends Schema>(options: OpenOptions<S>): Database<S> {
  return new Database(checkOpenOptions(options, 'createDatabase()'), { showsEarly: true })
}

/** Resolves with a database once its stored rows can be read, online or not. It shows only what the store has. */
export async function open<const S extends Schema>(options: OpenOptions<S>): Promise<Database<S>> {
  const db = new Database<S>(checkOpenOptions(options, 'open()'), { showsEarly: false })
  await db.ready
  return db
}

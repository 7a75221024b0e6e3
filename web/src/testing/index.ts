// tabstep/testing: the real runtime and store in Node, with a stand-in for the server.

import type { TestOption } from '../api/open-options.js'
import { createDatabase, type Database, type OpenOptions, type Schema, TabstepError } from '../index.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { ownField } from '../server/json.js'
import type { Platform } from '../tabs/platform.js'
import { checkOptionNames, checkServerOptions } from './options.js'
import { testPlatform } from './platform.js'
import { Backend } from './server/backend.js'
import { redirectSource } from './server/shape-endpoint.js'
import { Site } from './site.js'
import type { TestKit, TestOptions, TestServer } from './types.js'

export type { ServerRows, ServerTransaction, TestAction, TestKit, TestOptions, TestServer } from './types.js'

/** What the tabs of one test share. */
interface World<S extends Schema> {
  declared: readonly DeclaredCollection[]
  backend: Backend<S>
  server: TestServer<S>
  site: Site
  platform: Platform
}

function createWorld<S extends Schema>(declared: DeclaredCollection[], options: TestOptions<S>): World<S> {
  checkServerOptions(options, declared)
  const backend = new Backend(declared, options)
  const site = new Site(
    backend.shapes,
    declared.map(({ spec }) => spec),
  )
  const server = backend.controls(() => site.settled())
  return { declared, backend, server, site, platform: testPlatform(site, backend.network) }
}

/**
 * Opens a database of its own for one test, in memory, with a server of its own. It resolves once the eager
 * and progressive collections have their seeded rows.
 */
export async function openTest<const S extends Schema>(options: TestOptions<S>): Promise<TestKit<S>> {
  checkOptionNames(options)
  const { upload = (write, { server }) => server.receive(write) } = options
  // Only createDatabase can check the declarations, so the world is made when the first tab asks for its platform.
  let world!: World<S>
  const tabOptions: OpenOptions<S> & TestOption = {
    name: 'test',
    collections: options.collections,
    atomic: options.atomic,
    upload: (write, { signal }) => upload(write, { signal, server: world.server }),
    '~platform'({ declared }) {
      world ??= createWorld(declared, options)
      for (const { spec } of declared) redirectSource(spec)
      return world.platform
    },
  }
  const db = createDatabase(tabOptions)
  const { declared, backend, server, site } = world
  const settled = () => site.settled()
  const close = async () => site.end(new TabstepError('closed', "the test's database was closed"))

  try {
    await db.ready
    await settled()
    // News of the network ends the pause with which a progressive load begins.
    await server.setOffline(false)
    site.saveAsTemplate()
    backend.shapes.releaseSeed()
    await seedLocalCollections(db, declared, options.seed ?? {})
    await settled()
  } catch (error) {
    await close()
    throw error
  }

  const openTab = async () => {
    const tab = createDatabase(tabOptions)
    await tab.ready
    await settled()
    return tab
  }
  return { db, server, openTab, settled, close }
}

async function seedLocalCollections<S extends Schema>(
  db: Database<S>,
  declared: readonly DeclaredCollection[],
  seed: Record<string, readonly unknown[] | undefined>,
): Promise<void> {
  for (const { table, source } of declared) {
    const rows = ownField(seed, table.name)
    if (source || !rows) continue
    await db.write((tx) => {
      for (const row of rows) tx[table.name]?.insert(row as never)
    })
  }
}

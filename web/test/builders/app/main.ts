// The usual test page, with Kysely and Drizzle beside tabstep.

import '../../app/main.js'
import * as drizzleOrm from 'drizzle-orm'
import * as sqliteCore from 'drizzle-orm/sqlite-core'
import { sql } from 'kysely'
import * as jsonHelpers from 'kysely/helpers/sqlite'
import * as drizzle from 'tabstep/drizzle'
import * as kysely from 'tabstep/kysely'
import { collections, openShop as openFilled } from './shop.js'

const own = {
  K: { ...kysely, ...jsonHelpers, sql, builder: kysely.createBuilder<typeof collections>() },
  D: {
    ...drizzleOrm,
    ...drizzle,
    ...drizzle.tablesOf(collections),
    sqliteCore,
    builder: drizzle.createBuilder(collections),
  },
  openShop: openFilled,
}

declare global {
  var K: typeof own.K
  var D: typeof own.D
  var openShop: typeof own.openShop
  var shop: Awaited<ReturnType<typeof own.openShop>>
}

Object.assign(globalThis, own)

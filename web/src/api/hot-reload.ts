// Under a development server, an edit runs the app's module again, and so opens its database again. This file
// finds the database that the edited code opened before, and closes it.
//
// No bundler tells a library that a module of the app has been replaced, so the call's stack has to.

import { TabstepError } from '../base/errors.js'

/** What each bundler gives a module while it hot reloads. A production build has none of them. */
interface HotImportMeta {
  hot?: unknown
  turbopackHot?: unknown
  webpackHot?: { status(): string }
}

/** One call of `createDatabase` or `open`. */
export interface OpenedDatabase {
  isOpen(): boolean
  /** Closes the database once its writes are on disk, and resolves when its roles are free. */
  retire(reason: TabstepError): Promise<void>
}

/** Where a call came from. */
interface Caller {
  /** Whether Turbopack or webpack made it, by running an edited module again. */
  isApplyingEdit: boolean
  /** By URL, the version of each module on the stack. Vite gives a module a new one whenever it runs again. */
  moduleVersions: Map<string, string | undefined>
}

interface LatestDatabase {
  database: OpenedDatabase
  caller: Caller
  /** Resolves once the databases that it replaces have closed. */
  earlierClosed: Promise<unknown> | undefined
}

const latestByScope = new Map<string, LatestDatabase>()

/** The databases that the app itself has had open twice at once. Nothing tells which of the two an edit replaces. */
const scopesOpenedTwice = new Set<string>()

const REPLACED =
  'a hot reload replaced this database with the one that the edited code opened; use that one, or reload the page'

/**
 * Call it from within the app's own call, for each database. If that replaces an earlier one, it returns a
 * promise of the earlier one's closing.
 */
export function replaceAfterEdit(scope: string, database: OpenedDatabase): Promise<unknown> | undefined {
  if (!isHotReloading() || scopesOpenedTwice.has(scope)) return undefined
  const caller = readCaller()
  const earlier = latestByScope.get(scope)
  let earlierClosed = earlier?.earlierClosed
  if (earlier && isEditOf(earlier.caller, caller)) {
    earlierClosed = Promise.all([
      earlierClosed,
      earlier.database.retire(new TabstepError('closed', REPLACED)),
    ])
  } else if (earlier?.database.isOpen()) {
    scopesOpenedTwice.add(scope)
  }
  latestByScope.set(scope, { database, caller, earlierClosed })
  return earlierClosed
}

/** Bundlers look for these very expressions, so `import.meta` cannot be put in a variable. */
function isHotReloading(): boolean {
  return !!(
    (import.meta as HotImportMeta).hot ||
    (import.meta as HotImportMeta).turbopackHot ||
    (import.meta as HotImportMeta).webpackHot
  )
}

function isEditOf(earlier: Caller, later: Caller): boolean {
  const hasRunAgain = (url: string) =>
    earlier.moduleVersions.has(url) && earlier.moduleVersions.get(url) !== later.moduleVersions.get(url)
  return later.isApplyingEdit || [...later.moduleVersions.keys()].some(hasRunAgain)
}

/** A position in a stack, such as `http://localhost:5173/src/db.ts?t=1767225600000:5:19`. */
const POSITION = /(https?:\/\/[^\s?]+)(?:\?\S*?\bt=(\d+)\S*)?:\d+:\d+/g

/** Turbopack's `status()` always says `idle`, but it runs edited modules from this function. */
const TURBOPACK_APPLYING = /\bapplyPhase\b/

function readCaller(): Caller {
  const stack = wholeStack()
  const moduleVersions: Caller['moduleVersions'] = new Map()
  for (const [, url = '', version] of stack.matchAll(POSITION)) moduleVersions.set(url, version)
  return { isApplyingEdit: isApplyingEdit(stack), moduleVersions }
}

function isApplyingEdit(stack: string): boolean {
  if ((import.meta as HotImportMeta).turbopackHot) return TURBOPACK_APPLYING.test(stack)
  return (import.meta as HotImportMeta).webpackHot?.status() === 'apply'
}

/** Chromium would keep only ten frames. */
function wholeStack(): string {
  const limit: unknown = Reflect.get(Error, 'stackTraceLimit')
  Reflect.set(Error, 'stackTraceLimit', Number.POSITIVE_INFINITY)
  const { stack = '' } = new Error()
  Reflect.set(Error, 'stackTraceLimit', limit)
  return stack
}

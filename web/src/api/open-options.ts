import { checkOptions } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { AssetOptions } from '../bridge/assets.js'
import type { Upload, UploadBatch, UploadFunction } from '../bridge/uploader.js'
import { joinAtomicGroups } from '../schema/atomic.js'
import { checkCollections, type Schema } from '../schema/declaration.js'
import type { Platform } from '../tabs/platform.js'
import { type DatabaseName, toScope } from '../tabs/scope.js'
import type { SessionSettings } from '../tabs/session.js'

/** What `createDatabase` and `open` take. */
export interface OpenOptions<S extends Schema> extends DatabaseName, AssetOptions {
  collections: S
  /** Groups of eager Electric collections. A server transaction shows in all of a group's collections at once. */
  atomic?: readonly (readonly (keyof NoInfer<S> & string)[])[] | undefined
  /** Sends a write to the app's server. Without it, only local collections can be written. */
  upload?: Upload | undefined
  /** Takes the place of `upload`, and sends many writes at once. */
  uploadBatch?: UploadBatch | undefined
  /** Raise it with each change of the declarations. A page with a lower one is then `outdated`. */
  version?: number | undefined
  /** Collections that the app no longer has. Their stored rows are deleted, local ones too. */
  drop?: readonly string[] | undefined
  /** Where the browser denies OPFS, keeps the database in the leading tab's memory, to be lost with that tab. */
  fallback?: 'memory' | undefined
  /** With `false`, no results are kept outside the store for the next start to show, and those kept before are deleted. */
  remember?: boolean | undefined
  /** Gives up opening, which then rejects with its reason. It does nothing to a database that has opened. */
  signal?: AbortSignal | undefined
}

/** The options, checked as far as they can be without a browser. */
export interface CheckedOptions {
  /** The function that the app called, for messages. */
  caller: string
  settings: SessionSettings
  /** As the app gave it. Only a page can tell whether its URLs are good. */
  assets: unknown
  signal: AbortSignal | undefined
  remember: boolean
  /** What the database runs on in the browser's place. Only tabstep/testing gives one. */
  testPlatform: Platform | undefined
}

/** The option by which tabstep/testing gives a database its platform. */
export interface TestOption {
  '~platform'?(settings: SessionSettings): Platform
}

function checkUploadFunction({ upload, uploadBatch }: Record<string, unknown>): UploadFunction | undefined {
  const invalid = (message: string) => new TabstepError('invalid-declaration', message)
  for (const [name, given] of Object.entries({ upload, uploadBatch })) {
    if (given !== undefined && typeof given !== 'function') {
      throw invalid(`${name} is a function, not ${showValue(given)}`)
    }
  }
  if (upload && uploadBatch) throw invalid('uploadBatch takes the place of upload; give only one of them')
  return upload || uploadBatch ? ({ upload, uploadBatch } as UploadFunction) : undefined
}

export function checkOpenOptions(options: unknown, caller: string): CheckedOptions {
  const known = [
    'name',
    'user',
    'collections',
    'atomic',
    'upload',
    'uploadBatch',
    'version',
    'drop',
    'fallback',
    'remember',
    'assets',
    'signal',
  ]
  const platformFor = (options as TestOption | undefined)?.['~platform']
  if (platformFor) known.push('~platform')
  const given = checkOptions(options, known, 'invalid-declaration', caller)
  const { collections, version = 0, drop = [], fallback, remember = true, assets, signal } = given
  const invalid = (message: string) => new TabstepError('invalid-declaration', message)
  const scope = toScope(given, caller)
  const upload = checkUploadFunction(given)
  if (typeof version !== 'number' || !Number.isSafeInteger(version) || version < 0) {
    throw invalid(`version is a whole number from 0 up, not ${showValue(version)}`)
  }
  if (fallback !== undefined && fallback !== 'memory')
    throw invalid(`fallback can be 'memory', not ${showValue(fallback)}`)
  if (typeof remember !== 'boolean') throw invalid(`remember is true or false, not ${showValue(remember)}`)
  const cannotBeDropped = (name: unknown) => typeof name !== 'string' || /^tabstep_/i.test(name)
  if (!Array.isArray(drop) || drop.some(cannotBeDropped)) {
    throw invalid(`drop is a list of the names of collections, not ${showValue(drop)}`)
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw invalid(`signal is an AbortSignal, not ${showValue(signal)}`)
  }
  const declared = checkCollections(collections)
  const { atomic = [] } = given
  joinAtomicGroups(atomic, declared)
  const conflict = declared.find(({ table }) => drop.includes(table.name))
  if (conflict)
    throw invalid(
      `${conflict.table.name} is both declared and dropped, which would empty it at every ${caller}`,
    )
  const settings = {
    scope,
    declared,
    upload,
    version,
    drop: [...drop],
    allowsMemory: !!fallback,
  }
  return { caller, settings, assets, signal, remember, testPlatform: platformFor?.(settings) }
}

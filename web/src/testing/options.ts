// Checks the options of openTest that createDatabase does not.

import { isPlainObject, suggestName } from '../base/check.js'
import { showValue } from '../base/errors.js'
import { TabstepError } from '../index.js'
import type { DeclaredCollection } from '../schema/declaration.js'

const OPTIONS = ['collections', 'atomic', 'upload', 'seed', 'actions', 'visible', 'serverDefaults']

function invalid(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}

const KINDS = {
  'a list of rows': Array.isArray,
  'a function': (value: unknown) => typeof value === 'function',
  'an object': isPlainObject,
}

/** Checks an object whose values are of one kind. If `names` are given, it can have no other keys. */
function checkEntries(given: unknown, what: string, kind?: keyof typeof KINDS, names?: string[]): void {
  if (!isPlainObject(given)) throw invalid(`${what} takes an object, not ${showValue(given)}`)
  for (const [name, value] of Object.entries(given)) {
    if (names && !names.includes(name))
      throw invalid(`${what} cannot have ${showValue(name)}${suggestName(name, names)}`)
    if (kind && !KINDS[kind](value)) throw invalid(`${what}.${name} is ${kind}, not ${showValue(value)}`)
  }
}

export function checkOptionNames(options: unknown): void {
  checkEntries(options, 'openTest()', undefined, OPTIONS)
}

type ServerOptions = Partial<Record<'upload' | 'seed' | 'actions' | 'visible' | 'serverDefaults', unknown>>

export function checkServerOptions(options: ServerOptions, declared: readonly DeclaredCollection[]): void {
  const { upload, seed = {}, actions = {}, visible = {}, serverDefaults = {} } = options
  const all = declared.map(({ table }) => table.name)
  const synced = declared.filter(({ source }) => source).map(({ table }) => table.name)
  if (upload !== undefined && typeof upload !== 'function')
    throw invalid(`upload is a function, not ${showValue(upload)}`)
  checkEntries(seed, 'seed', 'a list of rows', all)
  checkEntries(actions, 'actions', 'a function')
  checkEntries(visible, 'visible', 'a function', synced)
  checkEntries(serverDefaults, 'serverDefaults', 'an object', synced)
}

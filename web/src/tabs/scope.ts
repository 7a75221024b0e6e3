// A database's *scope* is the string, made of its name and user, that begins the name of its
// directory and of each of its locks and channels. It is part of the file format.

import { showValue, TabstepError } from '../base/errors.js'

export interface DatabaseName {
  /** Tabs that open the same name, as the same user, share one database. */
  name: string
  /** Gives each user a database of their own. */
  user?: string | undefined
}

const MAX_NAME_LENGTH = 64
const MAX_USER_LENGTH = 128

export const SCOPE_START = 'tabstep-'

/** Checks the `name` and `user` options, and returns `tabstep-<name>` or `tabstep-<name>@<user>`. */
export function toScope({ name, user }: Record<string, unknown>, caller: string): string {
  const scope = SCOPE_START + encode(name, 'name', MAX_NAME_LENGTH, caller)
  return user === undefined ? scope : scope + toScopeEnd(user, caller)
}

/** Checks a user, and returns how the scopes of their databases end. No other scope does, since `@` is encoded. */
export function toScopeEnd(user: unknown, caller: string): string {
  return `@${encode(user, 'user', MAX_USER_LENGTH, caller)}`
}

/** Returns the name of a database, as the app gave it. */
export function nameInScope(scope: string): string {
  const [encoded = ''] = scope.slice(SCOPE_START.length).split('@')
  return decodeURIComponent(encoded.replaceAll('^', ''))
}

function encode(value: unknown, what: string, maxLength: number, caller: string): string {
  const wholeCharacters = new RegExp(`^\\P{Surrogate}{1,${maxLength}}$`, 'u')
  if (typeof value !== 'string' || !wholeCharacters.test(value)) {
    const message = `${caller} needs a ${what} of 1 to ${maxLength} characters, not ${showValue(value)}`
    throw new TabstepError('invalid-declaration', message)
  }
  return Array.from(value, encodeCharacter).join('')
}

/** A capital gets a prefix, because a browser may keep OPFS on a file system that ignores case. */
function encodeCharacter(character: string): string {
  return /[A-Z]/.test(character) ? `^${character}` : encodeURIComponent(character)
}

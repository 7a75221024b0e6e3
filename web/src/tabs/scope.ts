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

/** Checks the `name` and `user` options, and returns `tabstep-<name>` or `tabstep-<name>@<user>`. */
export function toScope({ name, user }: Record<string, unknown>, caller: string): string {
  const encode = (value: unknown, what: string, maxLength: number) => {
    const wholeCharacters = new RegExp(`^\\P{Surrogate}{1,${maxLength}}$`, 'u')
    if (typeof value !== 'string' || !wholeCharacters.test(value)) {
      const message = `${caller} needs a ${what} of 1 to ${maxLength} characters, not ${showValue(value)}`
      throw new TabstepError('invalid-declaration', message)
    }
    return Array.from(value, encodeCharacter).join('')
  }
  const scope = `tabstep-${encode(name, 'name', MAX_NAME_LENGTH)}`
  return user === undefined ? scope : `${scope}@${encode(user, 'user', MAX_USER_LENGTH)}`
}

/** A capital gets a prefix, because a browser may keep OPFS on a file system that ignores case. */
function encodeCharacter(character: string): string {
  return /[A-Z]/.test(character) ? `^${character}` : encodeURIComponent(character)
}

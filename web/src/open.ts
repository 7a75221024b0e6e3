import { options } from './check.js'
import { Database } from './database.js'
import { type Declared, declare, type Schema } from './declaration.js'
import { ElectricSource } from './electric.js'
import { show, TabstepError } from './errors.js'
import { Session } from './session.js'
import type { Upload } from './uploader.js'

export interface OpenOptions<S extends Schema> {
  /** Tabs that open the same name share one database. */
  name: string
  collections: S
  /** Sends a write to the app's server. Without it, only local collections can be written. */
  upload?: Upload | undefined
}

interface Shared {
  session: Session
  /** The scope, the specs, and the app's functions: all that two calls must agree on to share. */
  traits: unknown[]
  users: number
}

const shared = new Set<Shared>()

/** Opens a database and starts its sources. It resolves once stored rows can be read, online or not. */
export async function open<const S extends Schema>(settings: OpenOptions<S>): Promise<Database<S>> {
  const { name, collections, upload } = options(
    settings,
    ['name', 'collections', 'upload'],
    'invalid-declaration',
    'open()',
  )
  if (typeof name !== 'string' || !/^\P{Surrogate}{1,64}$/u.test(name)) {
    throw new TabstepError(
      'invalid-declaration',
      `open() needs a name of 1 to 64 characters, not ${show(name)}`,
    )
  }
  if (upload !== undefined && typeof upload !== 'function') {
    throw new TabstepError('invalid-declaration', `upload is a function, not ${show(upload)}`)
  }
  checkBrowser()
  const entry = share(`tabstep-${encodeURIComponent(name)}`, declare(collections), settings.upload)
  const release = async (reason: TabstepError) => {
    if (--entry.users === 0) await entry.session.close(reason)
  }
  await entry.session.opened
  entry.session.life.check()
  return new Database(entry.session, release)
}

function checkBrowser(): void {
  if (typeof document === 'undefined' || typeof Worker === 'undefined') {
    throw new TabstepError(
      'unsupported',
      'open() runs only in a page in a browser; do not call it on a server',
    )
  }
  if (!isSecureContext) {
    throw new TabstepError(
      'storage-unavailable',
      `${location.origin} is not a secure origin; use HTTPS or localhost`,
    )
  }
  if (!navigator.locks || !navigator.storage?.getDirectory) {
    throw new TabstepError(
      'storage-unavailable',
      'this browser lacks Web Locks or the origin private file system',
    )
  }
}

function share(scope: string, declared: Declared[], upload: Upload | undefined): Shared {
  const traits: unknown[] = declared.flatMap(({ spec, source, defaults }) => {
    const own = source instanceof ElectricSource ? source.headers : source
    return [
      JSON.stringify(spec),
      typeof own === 'function' ? own : JSON.stringify(own),
      ...Object.entries(defaults).flat(),
    ]
  })
  traits.push(scope, upload)
  const matches = (other: Shared) =>
    other.traits.length === traits.length && other.traits.every((t, i) => t === traits[i])
  const entry = [...shared].find(matches) ?? {
    session: new Session(scope, declared, upload),
    traits,
    users: 0,
  }
  if (entry.users++ === 0) {
    shared.add(entry)
    entry.session.life.watch(() => shared.delete(entry))
  }
  return entry
}

// Where the workers' files are.

import { isPlain, isUrl, options } from '../api/check.js'
import { show, TabstepError } from '../api/errors.js'

// Bundlers find the files through these exact expressions, and copy them as they are. Inside
// `new Worker()` a script would be bundled again, at a URL that only the bundler knows.
const BUNDLED = {
  'runtime.worker.js': () => new URL('./runtime.worker.js', import.meta.url),
  'store.worker.js': () => new URL('./store.worker.js', import.meta.url),
  'runtime.wasm': () => new URL('./runtime.wasm', import.meta.url),
  'store.wasm': () => new URL('./store.wasm', import.meta.url),
}

type File = keyof typeof BUNDLED

/** The URL of a folder with copies of the package's four files, or the URLs of some of them. */
export type AssetUrls = string | URL | { readonly [F in File]?: string | URL | undefined }

export interface AssetOptions {
  /** Loads the workers and their WebAssembly from here, instead of from where the bundler put them. */
  assets?: AssetUrls | undefined
}

/** The absolute URL of each file. */
export type Assets = Record<File, string>

const FILES = Object.keys(BUNDLED) as File[]

/** Checks the `assets` option. Paths are relative to `base`, the page's URL. */
export function toAssets(given: unknown, base: string): Assets {
  const locate = given === undefined || isPlain(given) ? oneByOne(given ?? {}, base) : inFolder(given, base)
  return Object.fromEntries(FILES.map((file) => [file, locate(file).href])) as Assets
}

function oneByOne(given: unknown, base: string): (file: File) => URL {
  const urls = options(given, FILES, 'invalid-declaration', 'assets')
  return (file) =>
    urls[file] === undefined ? bundled(file, base) : resolve(urls[file], base, `${file} in assets`)
}

function inFolder(given: unknown, base: string): (file: File) => URL {
  const folder = resolve(given, base, 'assets')
  return (file) => {
    // The query stays, as it may be a version or a signature.
    const url = new URL(folder)
    url.pathname = url.pathname.replace(/\/?$/, `/${file}`)
    return url
  }
}

function bundled(file: File, base: string): URL {
  try {
    // Some bundlers put an object of their own in the URL's place, with only a path.
    return new URL(`${BUNDLED[file]()}`, base)
  } catch (cause) {
    const message = `this bundle has lost the URL of ${file}; build it as an ES module, or say where the file is with the assets option`
    throw new TabstepError('asset-failed', message, { cause })
  }
}

function resolve(value: unknown, base: string, what: string): URL {
  const text = value instanceof URL ? value.href : value
  if (typeof text === 'string' && text && isUrl(text, base)) {
    const url = new URL(text, base)
    if (/^https?:$/.test(url.protocol) || url.protocol === location.protocol) return url
  }
  throw new TabstepError('invalid-declaration', `${what} is an HTTP URL or a path, not ${show(text)}`)
}

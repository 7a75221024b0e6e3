// Where the workers' files are.

import { checkOptions, isPlainObject, isUrl } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'

// Bundlers find the files through these exact expressions, and copy them as they are. Inside
// `new Worker()` a script would be bundled again, at a URL that only the bundler knows.
const BUNDLED = {
  'runtime.worker.js': () => new URL('./runtime.worker.js', import.meta.url),
  'store.worker.js': () => new URL('./store.worker.js', import.meta.url),
  'runtime.wasm': () => new URL('./runtime.wasm', import.meta.url),
  'store.wasm': () => new URL('./store.wasm', import.meta.url),
}

type AssetName = keyof typeof BUNDLED

/** The URL of a folder with copies of the package's four files, or the URLs of some of them. */
export type AssetUrls = string | URL | { readonly [F in AssetName]?: string | URL | undefined }

export interface AssetOptions {
  /** Loads the workers and their WebAssembly from here, instead of from where the bundler put them. */
  assets?: AssetUrls | undefined
}

/** The absolute URL of each file. */
export type Assets = Record<AssetName, string>

const ASSET_NAMES = Object.keys(BUNDLED) as AssetName[]

/** Checks the `assets` option. Paths are relative to `base`, the page's URL. */
export function toAssets(given: unknown, base: string): Assets {
  const isFolder = given !== undefined && !isPlainObject(given)
  const locate = isFolder ? locateInFolder(given, base) : locateOneByOne(given ?? {}, base)
  return Object.fromEntries(ASSET_NAMES.map((file) => [file, locate(file).href])) as Assets
}

function locateOneByOne(given: unknown, base: string): (file: AssetName) => URL {
  const urls = checkOptions(given, ASSET_NAMES, 'invalid-declaration', 'assets')
  return (file) =>
    urls[file] === undefined ? bundledUrl(file, base) : checkUrl(urls[file], base, `${file} in assets`)
}

function locateInFolder(given: unknown, base: string): (file: AssetName) => URL {
  const folder = checkUrl(given, base, 'assets')
  return (file) => {
    // The query stays, as it may be a version or a signature.
    const url = new URL(folder)
    url.pathname = url.pathname.replace(/\/?$/, `/${file}`)
    return url
  }
}

function bundledUrl(file: AssetName, base: string): URL {
  try {
    // Some bundlers put an object of their own in the URL's place, with only a path.
    return new URL(`${BUNDLED[file]()}`, base)
  } catch (cause) {
    const message = `this bundle has lost the URL of ${file}; build it as an ES module, or say where the file is with the assets option`
    throw new TabstepError('asset-failed', message, { cause })
  }
}

function checkUrl(value: unknown, base: string, what: string): URL {
  const text = value instanceof URL ? value.href : value
  if (typeof text === 'string' && text && isUrl(text, base)) {
    const url = new URL(text, base)
    const canBeLoaded = /^https?:$/.test(url.protocol) || url.protocol === location.protocol
    if (canBeLoaded) return url
  }
  throw new TabstepError('invalid-declaration', `${what} is an HTTP URL or a path, not ${showValue(text)}`)
}

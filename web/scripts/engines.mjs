// Finds the browsers that web/test/engines drives, with their WebDriver servers.
//
//   node web/scripts/engines.mjs firefox|webkit   install that engine unless it is there

import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { aptInstall, condaInstall, has, onPath } from './system.mjs'

const CONDA_PREFIX = fileURLToPath(new URL('../../build/firefox', import.meta.url))

/** What conda-forge's Firefox expects of a Linux system, even with no window. */
const FIREFOX_LIBRARIES = ['libgtk-3-0', 'libasound2', 'libx11-xcb1']

/**
 * Returns the path that `variable` gives, or else the first candidate that exists.
 * @param {string} variable
 * @param {string[]} candidates
 */
function find(variable, candidates) {
  const chosen = process.env[variable]
  // To fall back would test another browser than the one that was asked for.
  if (chosen && !existsSync(chosen)) throw new Error(`${variable} is "${chosen}", which does not exist`)
  return chosen || candidates.find(existsSync)
}

/** @typedef {{ browser: string | undefined, driver: string | undefined }} Found */

/** @type {Record<'firefox' | 'webkit', { find(): Found, install(found: Found): void }>} */
const ENGINES = {
  firefox: {
    find: () => ({
      browser: find('FIREFOX', [
        // Its bin/firefox is a shell script, which geckodriver refuses.
        join(CONDA_PREFIX, 'bin/FirefoxApp/firefox'),
        ...['firefox', 'firefox-esr'].flatMap(onPath),
        '/Applications/Firefox.app/Contents/MacOS/firefox',
      ]),
      driver: find('GECKODRIVER', [join(CONDA_PREFIX, 'bin/geckodriver'), ...onPath('geckodriver')]),
    }),
    install({ browser, driver }) {
      if (!browser || !driver) {
        if (!has('micromamba')) {
          throw new Error('install micromamba, or set FIREFOX and GECKODRIVER to the paths of those programs')
        }
        condaInstall(CONDA_PREFIX, ['firefox', 'geckodriver'])
      }
      if (spawnSync(findEngine('firefox').browser, ['--version']).status !== 0) aptInstall(FIREFOX_LIBRARIES)
    },
  },
  webkit: {
    find: () => ({
      browser: find(
        'MINIBROWSER',
        (existsSync('/usr/lib') ? readdirSync('/usr/lib') : []).map((architecture) =>
          join('/usr/lib', architecture, 'webkit2gtk-4.1/MiniBrowser'),
        ),
      ),
      driver: find('WEBKITWEBDRIVER', onPath('WebKitWebDriver')),
    }),
    install({ browser, driver }) {
      // MiniBrowser cannot run without a display.
      if (!browser || !driver || !has('xvfb-run')) aptInstall(['webkit2gtk-driver', 'xvfb', 'xauth'])
    },
  },
}

/**
 * @param {'firefox' | 'webkit'} name
 * @returns {{ browser: string, driver: string }} Their paths.
 */
export function findEngine(name) {
  const { browser, driver } = ENGINES[name].find()
  if (browser && driver) return { browser, driver }
  throw new Error(`${name} or its driver was not found; run: node web/scripts/engines.mjs ${name}`)
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const name = process.argv[2]
  try {
    if (name !== 'firefox' && name !== 'webkit') throw new Error('name an engine: firefox or webkit')
    ENGINES[name].install(ENGINES[name].find())
    console.log(findEngine(name).browser)
  } catch (error) {
    console.error(`engines.mjs: ${/** @type {Error} */ (error).message}`)
    process.exitCode = 1
  }
}

// Finds the Chromium that the browser tests drive. Run as a script, it installs one if there is none.

import { accessSync, constants, existsSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { chromium } from '@playwright/test'
import { aptInstall, canUseApt, onPath, run } from './system.mjs'

const COMMANDS = ['chromium', 'chromium-browser', 'google-chrome']
const MAC_APPS = ['Chromium', 'Google Chrome']

/** @param {string} path */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** @returns {string | undefined} The browser's path. */
export function findChromium() {
  const { CHROMIUM } = process.env
  if (CHROMIUM) {
    // To fall back would test another browser than the one that was asked for.
    if (!isProgram(CHROMIUM)) throw new Error(`CHROMIUM is "${CHROMIUM}", which is not the path of a program`)
    return CHROMIUM
  }
  return [
    ...COMMANDS.flatMap(onPath),
    ...['/Applications', join(homedir(), 'Applications')].flatMap((folder) =>
      MAC_APPS.map((app) => join(folder, `${app}.app/Contents/MacOS`, app)),
    ),
    chromium.executablePath(),
  ].find(isProgram)
}

function install() {
  // Ubuntu has apt-get too, but its package only points at a snap.
  const debian = existsSync('/etc/debian_version') && !existsSync('/etc/dpkg/origins/ubuntu')
  if (debian && canUseApt()) {
    aptInstall(['chromium'])
  } else {
    const playwright = createRequire(import.meta.url).resolve('@playwright/test/cli')
    run(process.execPath, playwright, 'install', 'chromium')
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (!findChromium()) install()
  const path = findChromium()
  if (!path) throw new Error('Chromium was installed but cannot be found; set CHROMIUM to its path')
  console.log(path)
}

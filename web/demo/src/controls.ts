// The buttons of the header.

import { changeAnIssue, disconnect, expireShapes, reconnect } from './dev-server.js'
import { find, setText } from './dom.js'
import { attempt } from './problem.js'
import { wireRejection } from './rejection.js'
import { ELECTRIC, type Tracker } from './schema.js'

const TRAFFIC_PAUSE_MS = 600

export function wireControls(db: Tracker): void {
  onClick('#open-tab', () => window.open(location.href, '_blank', 'noopener'))
  wireRejection()
  if (ELECTRIC) {
    // The others work on tabstep-dev, and would do nothing to a real server.
    for (const button of ['#traffic', '#deploy', '#network']) find(button).remove()
  } else {
    onClick('#deploy', expireShapes)
    wireTraffic(db)
    wireNetwork(db)
  }
  find<HTMLFieldSetElement>('#controls').disabled = false
}

function wireTraffic(db: Tracker): void {
  let current: object | undefined
  const set = (run: object | undefined) => {
    current = run
    find('#traffic').ariaPressed = `${!!run}`
  }

  onClick('#traffic', async () => {
    if (current) return set(undefined)
    // Each press has its own token, so that a quick off and on leaves only one loop running.
    const run = {}
    set(run)
    try {
      while (current === run && db.status.state === 'open') {
        await changeAnIssue()
        await new Promise((resolve) => setTimeout(resolve, TRAFFIC_PAUSE_MS))
      }
    } finally {
      if (current === run) set(undefined)
    }
  })
}

/** The button keeps no state. It follows the connection, so it is right in every tab and after a reload. */
function wireNetwork(db: Tracker): void {
  const { issues } = db.collections
  const offline = () => issues.status.connection === 'offline'
  const render = () => {
    find('#network').classList.toggle('offline', offline())
    setText(find('#network span'), offline() ? 'Go online' : 'Go offline')
  }
  issues.onStatus(render)
  render()

  onClick('#network', async () => {
    if (!offline()) return disconnect()
    await reconnect()
    // Otherwise the sources and the uploader would sit out their backoffs.
    return db.retry()
  })
}

function onClick(selector: string, act: () => unknown): void {
  find(selector).addEventListener('click', () => attempt(act))
}

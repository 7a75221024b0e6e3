// tabstep/devtools: a panel that shows what a database is doing.

import { type Database, type Schema, TabstepError } from '../../index.js'
import { h } from './dom.js'
import { openPanel } from './panel.js'
import { STYLE } from './style.js'

export interface Inspector {
  open(): void
  /** Leaves only the button that opens it. */
  close(): void
  /** Takes it off the page. That also happens when the database closes or is outdated. */
  remove(): void
}

/** Puts the inspector's button in a corner of the page. It asks nothing of the database until it is opened. */
export function inspect<S extends Schema>(db: Database<S>): Inspector {
  if (typeof db?.['~inspect'] !== 'function') {
    throw new TabstepError(
      'invalid-value',
      'inspect() takes a database, as in inspect(await open({ … })) or inspect(createDatabase({ … }))',
    )
  }
  const { client, writes } = db['~inspect']()
  client.throwIfOnServer()
  client.lifetime.throwIfEnded()

  const host = document.createElement('tabstep-inspector')
  const root = host.attachShadow({ mode: 'open' })
  // A CSP would refuse a style element, but has no say over a constructed sheet.
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(STYLE)
  root.adoptedStyleSheets = [sheet]
  // The app's shortcuts cannot see into the shadow root, and would take typing here for theirs.
  for (const type of ['keydown', 'keypress', 'keyup']) {
    host.addEventListener(type, (event) => event.stopPropagation())
  }

  const launcher = h('button', { class: 'launcher', 'aria-label': 'Open the tabstep inspector' }, 'tabstep')
  let panelOpen: AbortController | undefined
  const open = () => {
    if (panelOpen || !host.isConnected) return
    panelOpen = new AbortController()
    const { signal } = panelOpen
    client.withSession((session) => {
      const inspected = { db: db as unknown as Database<Schema>, session, writes }
      if (!signal.aborted) openPanel(root, inspected, signal, close)
    })
  }
  const close = () => {
    const focused = root.activeElement
    panelOpen?.abort()
    panelOpen = undefined
    root.replaceChildren(launcher)
    if (focused) launcher.focus()
  }
  const remove = () => {
    host.remove()
    close()
    removeEndListener()
  }
  launcher.onclick = open
  root.append(launcher)
  document.body.append(host)
  const removeEndListener = client.lifetime.onEnd(remove)
  return { open, close, remove }
}

// The panel lies over the page. This lengthens the page by as much, so that its end can scroll clear.

import { PANEL_HEIGHT } from './style.js'

const PAGE_STYLE = `
:root {
  --tabstep-inspector-height: ${PANEL_HEIGHT};
  scroll-padding-bottom: var(--tabstep-inspector-height) !important;
}
tabstep-inspector-room {
  all: initial !important;
  display: block !important;
  clear: both !important;
  height: var(--tabstep-inspector-height) !important;
}
`

/** The page is as it was once `signal` aborts. */
export function makeRoom(signal: AbortSignal): void {
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(PAGE_STYLE)
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet]

  // Within the body, the room also follows content that overflows it. But a flex or grid body would lay it out as an item.
  const isPlainBody = getComputedStyle(document.body).display === 'block'
  const parent = isPlainBody ? document.body : document.documentElement
  const room = document.createElement('tabstep-inspector-room')
  parent.append(room)

  signal.addEventListener('abort', () => {
    room.remove()
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet)
  })
}

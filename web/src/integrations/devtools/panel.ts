// The open inspector: a row of tabs, and the one pane that is shown.

import { collectionsPane } from './collections.js'
import { h } from './dom.js'
import { outboxPane } from './outbox.js'
import type { Inspected, Pane } from './pane.js'
import { partitionsPane } from './partitions.js'
import { queriesPane } from './queries.js'
import { rolesPane } from './roles.js'
import { makeRoom } from './room.js'
import { sqlPane } from './sql.js'
import { timelinePane } from './timeline.js'

export function openPanel(
  root: ShadowRoot,
  inspected: Inspected,
  signal: AbortSignal,
  close: () => void,
): void {
  const panes: [string, Pane][] = [
    ['Collections', collectionsPane],
    ['Queries', queriesPane],
    ['Timeline', timelinePane(inspected, signal)],
    ['Outbox', outboxPane],
    ['Tabs', rolesPane],
    ['SQL', sqlPane()],
  ]
  const hosts = [...inspected.session.collectionHosts.values()]
  if (hosts.some(({ declared }) => declared.spec.partitionBy))
    panes.splice(1, 0, ['Partitions', partitionsPane])
  const tabs = panes.map(([name]) => h('button', { role: 'tab', id: name, 'aria-controls': 'pane' }, name))
  let container: HTMLElement = h('div')
  let paneShown: AbortController | undefined

  const select = (index: number) => {
    const [name, pane] = panes[index] as [string, Pane]
    for (const [i, tab] of tabs.entries()) {
      tab.setAttribute('aria-selected', `${i === index}`)
      tab.tabIndex = i === index ? 0 : -1
    }
    tabs[index]?.focus()
    paneShown?.abort()
    paneShown = new AbortController()
    // Each pane has an element of its own, so a late answer cannot draw over the next.
    const next = h('div', { role: 'tabpanel', id: 'pane', tabindex: '0', 'aria-labelledby': name })
    container.replaceWith(next)
    container = next
    pane(container, inspected, paneShown.signal)
  }
  signal.addEventListener('abort', () => paneShown?.abort())

  for (const [i, tab] of tabs.entries()) {
    const moves: Record<string, number> = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: -1 }
    tab.onclick = () => select(i)
    tab.onkeydown = (event) => {
      const to = moves[event.key]
      if (to === undefined) return
      event.preventDefault()
      select((to + tabs.length) % tabs.length)
    }
  }

  const heightButton = h('button', { class: 'tool', 'aria-pressed': 'false' }, 'Full height')
  const closeButton = h('button', { class: 'tool' }, 'Close')
  const list = h('div', { role: 'tablist', 'aria-label': 'Panes' }, ...tabs)
  const header = h('header', {}, h('strong', {}, 'tabstep'), list, heightButton, closeButton)
  const panel = h('section', { 'aria-label': 'tabstep inspector', tabindex: '-1' }, header, container)
  heightButton.onclick = () => {
    const isTall = panel.classList.toggle('tall')
    heightButton.setAttribute('aria-pressed', `${isTall}`)
  }
  closeButton.onclick = close
  panel.onkeydown = (event) => {
    if (event.key === 'Escape' && !event.isComposing) close()
  }
  root.replaceChildren(panel)
  makeRoom(signal)
  select(0)
}

// The open inspector: a row of tabs, and the one pane that is at work.

import { collectionsPane } from './collections.js'
import { h } from './dom.js'
import { outboxPane } from './outbox.js'
import type { Pane, Subject } from './pane.js'
import { queriesPane } from './queries.js'
import { rolesPane } from './roles.js'
import { sqlPane } from './sql.js'
import { timelinePane } from './timeline.js'

export function openPanel(root: ShadowRoot, subject: Subject, signal: AbortSignal, close: () => void): void {
  const panes: [string, Pane][] = [
    ['Collections', collectionsPane],
    ['Queries', queriesPane],
    ['Timeline', timelinePane(subject, signal)],
    ['Outbox', outboxPane],
    ['Tabs', rolesPane],
    ['SQL', sqlPane()],
  ]
  const tabs = panes.map(([name]) => h('button', { role: 'tab', id: name, 'aria-controls': 'pane' }, name))
  let view: HTMLElement = h('div')
  let shown: AbortController | undefined

  const select = (index: number) => {
    const [name, pane] = panes[index] as [string, Pane]
    for (const [i, tab] of tabs.entries()) {
      tab.setAttribute('aria-selected', `${i === index}`)
      tab.tabIndex = i === index ? 0 : -1
    }
    tabs[index]?.focus()
    shown?.abort()
    shown = new AbortController()
    // Each pane has an element of its own, so a late answer cannot draw over the next.
    const next = h('div', { role: 'tabpanel', id: 'pane', tabindex: '0', 'aria-labelledby': name })
    view.replaceWith(next)
    view = next
    pane(view, subject, shown.signal)
  }
  signal.addEventListener('abort', () => shown?.abort())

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

  const taller = h('button', { class: 'tool', 'aria-pressed': 'false' }, 'Full height')
  const closer = h('button', { class: 'tool' }, 'Close')
  const list = h('div', { role: 'tablist', 'aria-label': 'Panes' }, ...tabs)
  const header = h('header', {}, h('strong', {}, 'tabstep'), list, taller, closer)
  const panel = h('section', { 'aria-label': 'tabstep inspector', tabindex: '-1' }, header, view)
  taller.onclick = () => taller.setAttribute('aria-pressed', `${panel.classList.toggle('tall')}`)
  closer.onclick = close
  panel.onkeydown = (event) => {
    if (event.key === 'Escape' && !event.isComposing) close()
  }
  root.replaceChildren(panel)
  select(0)
}

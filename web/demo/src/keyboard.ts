// "/" goes to the search box, and the arrow keys move between rows. Enter opens one, as in any <details>.

import { find } from './dom.js'

export function wireKeyboard(): void {
  const search = find('[name="search"]')

  addEventListener('keydown', (event) => {
    const { key, target } = event
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return
    if (!(target instanceof Element)) return

    const row = target.closest('#rows > li')
    let next: HTMLElement | null | undefined
    if (key === '/' && target !== search) next = search
    else if (key === 'ArrowDown' && target === search) next = summary(find('#rows').firstElementChild)
    else if (key === 'ArrowDown' && row) next = summary(row.nextElementSibling)
    else if (key === 'ArrowUp' && row) next = summary(row.previousElementSibling) ?? search
    if (!next) return

    event.preventDefault()
    next.focus()
  })
}

function summary(row: Element | null): HTMLElement | null | undefined {
  return row?.querySelector('summary')
}

// "/" searches, "c" creates, the arrow keys move between rows, Escape goes back, and Ctrl+Enter sends a form.

export function onShortcut(event: KeyboardEvent): void {
  const { key, target } = event
  if (event.altKey || event.isComposing || !(target instanceof Element)) return

  const modified = event.ctrlKey || event.metaKey
  const clicked = modified ? submitter(key, target) : shortcut(key, target)
  const focused = modified ? undefined : neighbour(key, target)
  if (clicked || focused) event.preventDefault()
  clicked?.click()
  focused?.focus()
}

type Found = HTMLElement | null | undefined

const find = (selector: string) => document.querySelector<HTMLElement>(selector)
const isTyping = (target: Element) => target.matches('input, textarea, select')

function submitter(key: string, target: Element): Found {
  return key === 'Enter' ? target.closest('form')?.querySelector('[type="submit"]') : undefined
}

function shortcut(key: string, target: Element): Found {
  if (key === 'c' && !isTyping(target)) return find('#create')
  if (key !== 'Escape') return undefined
  return find(target.closest('#outbox') ? '#outbox .close' : '#back')
}

function neighbour(key: string, target: Element): Found {
  const search = find('[name="search"]')
  const row = target.closest('#rows > li')
  const link = (item: Element | null) => item?.querySelector('a')

  if (key === '/' && !isTyping(target)) return search
  if (key === 'ArrowDown' && row) return link(row.nextElementSibling)
  if (key === 'ArrowUp' && row) return link(row.previousElementSibling) ?? search
  const aboveRows = target === search || target.matches('#views a, #feed')
  return key === 'ArrowDown' && aboveRows ? find('#rows a') : undefined
}

// Refs that look after the keyboard.

export function takeFocus(node: HTMLElement | null): void {
  node?.focus({ preventScroll: true })
}

/** For a list's item, whose removal would otherwise leave the keyboard nowhere. */
export function passFocusOn(item: HTMLElement | null): () => void {
  return () => {
    if (item?.contains(document.activeElement)) takeFocus(item.closest('[tabindex]'))
  }
}

/** Gives the keyboard to an issue's row, or to the list if it has no such row. */
export function focusRow(id = ''): void {
  const row = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(id)}"] a`)
  if (row) row.focus()
  else takeFocus(document.getElementById('feed'))
}

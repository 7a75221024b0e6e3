// Keyed rendering. tabstep keeps the identity of unchanged rows, so `!==` finds the changed ones.

import { copy } from './dom.js'

export interface Renderer<T> {
  template: string
  key(item: T): string
  fill(node: HTMLElement, item: T): void
}

export class List<T> {
  readonly #root: HTMLElement
  readonly #renderer: Renderer<T>
  readonly #shown = new Map<string, { item: T; node: HTMLElement }>()

  constructor(root: HTMLElement, renderer: Renderer<T>) {
    this.#root = root
    this.#renderer = renderer
  }

  render(items: readonly T[], { highlight = false } = {}): void {
    const { template, key, fill } = this.#renderer
    const focused = document.activeElement
    this.#keepOnly(new Set(items.map(key)))

    let next = this.#root.firstElementChild
    for (const item of items) {
      const before = this.#shown.get(key(item))
      const node = before?.node ?? copy(template)
      if (before?.item !== item) {
        node.dataset.key = key(item)
        fill(node, item)
        this.#shown.set(key(item), { item, node })
        // A row that comes after all the old ones is the next page, not news.
        if (highlight && next) flash(node)
      }
      if (node === next) next = node.nextElementSibling
      else this.#root.insertBefore(node, next)
    }

    // Moving a node takes the focus from it, and removing one leaves the keyboard nowhere.
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
      const heir = focused.isConnected ? focused : this.#root.closest<HTMLElement>('[tabindex]')
      heir?.focus({ preventScroll: true })
    }
  }

  #keepOnly(keys: Set<string>): void {
    for (const [key, { node }] of this.#shown) {
      if (keys.has(key)) continue
      node.remove()
      this.#shown.delete(key)
    }
  }
}

function flash(node: HTMLElement): void {
  node.animate([{ backgroundColor: 'var(--flash)', offset: 0 }], { duration: 1800, easing: 'ease-in' })
}

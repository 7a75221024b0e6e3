// Keyed rendering. tabstep keeps the identity of unchanged rows, so `!==` finds the changed ones.

import { createRow, fillRow, flashRow, refreshAge } from './row.js'
import type { Issue } from './schema.js'

const AGE_REFRESH_MS = 30_000

export class List {
  readonly #root: HTMLElement
  readonly #shown = new Map<string, { issue: Issue; node: HTMLElement }>()

  constructor(root: HTMLElement) {
    this.#root = root
    setInterval(() => {
      for (const { node } of this.#shown.values()) refreshAge(node)
    }, AGE_REFRESH_MS)
  }

  render(issues: readonly Issue[], { highlight }: { highlight: boolean }): void {
    const focused = document.activeElement
    this.#keepOnly(new Set(issues.map((issue) => issue.id)))

    let next = this.#root.firstElementChild
    for (const issue of issues) {
      const before = this.#shown.get(issue.id)
      const node = before?.node ?? createRow()
      if (before?.issue !== issue) {
        fillRow(node, issue)
        this.#shown.set(issue.id, { issue, node })
        // A row that comes after all the old ones is the next page, not news.
        if (highlight && next) flashRow(node)
      }
      if (node === next) next = node.nextElementSibling
      else this.#root.insertBefore(node, next)
    }

    // Moving a node takes the focus from it.
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
      focused.focus({ preventScroll: true })
    }
  }

  #keepOnly(ids: Set<string>): void {
    for (const [id, { node }] of this.#shown) {
      if (ids.has(id)) continue
      node.remove()
      this.#shown.delete(id)
    }
  }
}

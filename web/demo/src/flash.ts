import { useLayoutEffect, useRef } from 'react'
import type { Result } from 'tabstep'

/** Returns a ref for a list, whose items then flash as they change. tabstep keeps the identity of those that do not. */
export function useFlash(result: Result<{ id: string }>) {
  const list = useRef<HTMLOListElement>(null)
  const previous = useRef(result)

  useLayoutEffect(() => {
    const before = previous.current
    previous.current = result
    // Neither a first answer nor another query's is news.
    if (!before.complete) return
    const unchanged = new Set(before.rows)
    const known = new Set(before.rows.map(({ id }) => id))
    // Rows that come after all the old ones are the next page.
    const end = result.rows.findLastIndex(({ id }) => known.has(id)) + 1
    for (const [i, row] of result.rows.slice(0, end).entries()) {
      if (!unchanged.has(row)) flash(list.current?.children[i])
    }
  }, [result])

  return list
}

function flash(item: Element | undefined): void {
  item?.animate([{ backgroundColor: 'var(--flash)', offset: 0 }], { duration: 1800, easing: 'ease-in' })
}

// A history that is scrolled with `after` and `before` costs a tab only its window.

import { weigh } from '../chaos/memory.js'
import type { Tab } from '../fixture/tab.js'
import { chat, expect, newest, test } from './fixture.js'

const MESSAGES = 4000
const PAGE = 50

/** Moves a live window so many pages on from a message, and returns the id at its far end. */
function scroll(tab: Tab, bound: 'after' | 'before', from: number, pages: number): Promise<number> {
  return tab.run(
    async ([options, bound, from, pages]) => {
      let id = from
      let stopLast = () => {}
      for (let page = 0; page < pages; page++) {
        const query = items.query({ ...options, [bound]: { id, sent: id } })
        const stop = query.subscribe(() => {})
        const rows = await query.once()
        stopLast()
        stopLast = stop
        id = rows.at(bound === 'after' ? -1 : 0)?.id as number
      }
      stopLast()
      return id
    },
    [newest(PAGE) as object, bound, from, pages] as const,
  )
}

for (const mode of ['eager', 'on-demand'] as const) {
  test(`${mode}: memory stays level while a history is scrolled both ways`, { tag: '@long' }, async ({
    seed,
    open,
  }) => {
    await seed(MESSAGES)
    const tab = await open(chat(mode))
    const middle = MESSAGES / 2
    const warm = await scroll(tab, 'after', middle, 20)
    const early = await weigh(tab)

    const oldest = await scroll(tab, 'after', warm, 19)
    expect(await scroll(tab, 'before', oldest, 78)).toBe(middle + 39 * PAGE)
    const late = await weigh(tab)
    for (const part of ['runtime.wasm', 'JavaScript']) {
      expect(late[part], part).toBeLessThan(1.25 * (early[part] as number))
    }
  })
}

// The tallies above the list.

import { find, setText } from './dom.js'
import { count } from './format.js'
import type { Tracker } from './schema.js'

export function watchCounts({ collections: { issues, comments } }: Tracker): void {
  const tallies = {
    '#count-open': issues.count({ where: { status: 'open' } }),
    '#count-started': issues.count({ where: { status: 'in_progress' } }),
    '#count-comments': comments.count(),
  }
  for (const [selector, tally] of Object.entries(tallies)) {
    tally.subscribe((result) => setText(find(selector), result.complete ? count(result.count) : '…'))
  }
}

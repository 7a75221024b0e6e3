// The SQL box. It runs through `db.sql`, so it has the same limits as the app's SQL, and waits for the
// commit turn as that does.

import { selectAllFrom } from '../../base/sql-text.js'
import type { Result } from '../../index.js'
import { code, errorBox, h, muted, note, render, table } from './dom.js'
import { countText, valueText } from './format.js'
import type { Pane } from './pane.js'

const MAX_ROWS = 200

/** Keeps `select * from issues` from filling the workers' memory, which never shrinks. */
function withRowLimit(text: string): string {
  const wrapped = selectAllFrom(text)
  // One more row than is shown tells that there are more.
  return wrapped ? `${wrapped} limit ${MAX_ROWS + 1}` : text
}

function summary({ rows, complete }: Result<unknown>): string {
  const count = rows.length > MAX_ROWS ? `The first ${MAX_ROWS} rows` : countText(rows.length, 'row')
  return complete ? count : `${count}, of a collection that is not wholly loaded`
}

function grid(rows: readonly Record<string, unknown>[]) {
  const cell = (value: unknown) => (value === null ? muted('null') : code(valueText(value)))
  const cells = rows.slice(0, MAX_ROWS).map((row) => Object.values(row).map(cell))
  return !!rows[0] && h('div', { class: 'grid' }, table(Object.keys(rows[0]), cells))
}

/** The statement and its answer outlast a look at another pane. */
export function sqlPane(): Pane {
  const input = h('textarea', { 'aria-label': 'Statement', rows: '3', spellcheck: 'false' })
  const button = h('button', { class: 'tool', title: 'Ctrl+Enter' }, 'Run')
  const status = h('div', { role: 'status' })
  const output = h('div')

  return (container, { db, session }, signal) => {
    let stop = () => {}
    const run = () => {
      stop()
      const text = withRowLimit(input.value || input.placeholder)
      render(status, note('Running…'))
      render(output)
      const unsubscribe = db.sql({ text }).subscribe((result) => {
        stop = () => {}
        unsubscribe()
        render(status, errorBox(result.error?.message) || note(summary(result)))
        render(output, grid(result.rows))
      })
      stop = () => {
        unsubscribe()
        render(status)
      }
    }
    signal.addEventListener('abort', () => stop())
    const [first] = session.collectionHosts.keys()
    input.placeholder = first ? `select * from "${first.replaceAll('"', '""')}"` : 'select 1'
    button.onclick = run
    input.onkeydown = (event) => {
      if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run()
    }
    container.append(h('div', { class: 'bar' }, input, button), status, output)
  }
}

// The SQL box. It runs through `db.sql`, so the store's guard and the hydration gate apply as for the app.

import type { Result } from '../../index.js'
import { code, h, muted, note, problem, show, table } from './dom.js'
import { counted, valueText } from './format.js'
import type { Pane } from './pane.js'

const MAX_ROWS = 200

/** Keeps `select * from issues` from filling the workers' memory, which never shrinks. */
function bounded(text: string): string {
  const bare = text.replace(/^(\s|--.*\n|\/\*.*?\*\/)*/, '')
  if (!/^(select|with|values)\b/i.test(bare)) return text
  return `select * from (\n${bare.replace(/;[\s;]*(--.*\s*)?$/, '')}\n) limit ${MAX_ROWS + 1}`
}

function summary({ rows, complete }: Result<unknown>): string {
  const count = rows.length > MAX_ROWS ? `The first ${MAX_ROWS} rows` : counted(rows.length, 'row')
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

  return (view, { db, session }, signal) => {
    let stop = () => {}
    const run = () => {
      stop()
      const text = bounded(input.value || input.placeholder)
      show(status, note('Running…'))
      show(output)
      const unsubscribe = db.sql(Object.assign([text], { raw: [text] })).subscribe((result) => {
        stop = () => {}
        unsubscribe()
        show(status, problem(result.error?.message) || note(summary(result)))
        show(output, grid(result.rows))
      })
      stop = () => {
        unsubscribe()
        show(status)
      }
    }
    signal.addEventListener('abort', () => stop())
    const [first] = session.members.keys()
    input.placeholder = first ? `select * from "${first.replaceAll('"', '""')}"` : 'select 1'
    button.onclick = run
    input.onkeydown = (event) => {
      if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run()
    }
    view.append(h('div', { class: 'bar' }, input, button), status, output)
  }
}

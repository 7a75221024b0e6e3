// What has reached this tab's windows, and what has held them up. runtime/internal/collection/timeline.go sends the entries.

import { OUTBOX } from '../../bridge/protocol.js'
import { badge, code, h, note, render, type Tone, table } from './dom.js'
import { countText, timeText } from './format.js'
import { type Inspected, type Pane, poll } from './pane.js'

const MAX_ENTRIES = 200

const KINDS = {
  changes: ['good', (count) => countText(count, 'row')],
  reload: ['warn', () => 'The rows must be read again'],
  reset: ['bad', () => 'The cursor was dropped'],
  reserve: ['warn', () => 'The source reserved the commit turn'],
  release: ['plain', (count) => `After ${count.toLocaleString('en')} ms`],
  hydration: ['busy', (count) => `One read for ${countText(count, 'window')}`],
} satisfies Record<string, [Tone, (count: number) => string]>

type Entry = [time: number, collection: string, kind: keyof typeof KINDS, seq: number, count: number]

function toRow([time, collection, kind, seq, count]: Entry) {
  const [tone, detail] = KINDS[kind]
  const name = collection === OUTBOX ? h('em', {}, 'outbox') : collection
  return [code(timeText(time)), name, badge(kind, tone), code(seq ? `${seq}` : ''), detail(count)]
}

/** Records until `panelClosed` aborts, whichever pane is shown. */
export function timelinePane({ session: { runtime } }: Inspected, panelClosed: AbortSignal): Pane {
  const entries: Entry[] = []
  let paused = false
  const id = runtime.addResultHandler(({ rows = [] }) => () => {
    if (paused) return
    entries.unshift(...(rows as Entry[]))
    entries.splice(MAX_ENTRIES)
  })
  runtime.send({ type: 'follow', id })
  panelClosed.addEventListener('abort', () => {
    runtime.removeResultHandler(id)
    runtime.send({ type: 'cancel', id })
  })

  return (container, _, signal) => {
    const pause = h('button', { class: 'tool', 'aria-pressed': `${paused}` }, 'Pause')
    const clear = h('button', { class: 'tool' }, 'Clear')
    const list = h('div')
    const draw = () => {
      const headings = ['Time', 'Collection', 'Event', 'Seq', 'Detail']
      render(
        list,
        entries.length > 0 ? table(headings, entries.map(toRow)) : note('Nothing has happened yet.'),
      )
    }
    pause.onclick = () => {
      paused = !paused
      pause.setAttribute('aria-pressed', `${paused}`)
    }
    clear.onclick = () => {
      entries.length = 0
      draw()
    }
    container.append(
      h('div', { class: 'bar' }, pause, clear, `This tab's last ${MAX_ENTRIES}, newest first`),
      list,
    )
    poll(signal, draw)
  }
}

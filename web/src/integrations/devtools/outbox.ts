import type { UploadOp, WriteEntry } from '../../index.js'
import { badge, code, errorBox, h, note, render, type Tone, table } from './dom.js'
import { countText, timeText, valueText } from './format.js'
import type { Pane } from './pane.js'

const MAX_WRITES = 200
const MAX_OPS = 10

const TONES: Record<WriteEntry['state'], Tone> = { pending: 'warn', accepted: 'busy', rejected: 'bad' }

function opLine({ op, collection, key, values, changes, expect }: UploadOp) {
  const changed = op === 'delete' ? '' : ` ${valueText({ ...values, ...changes })}`
  const expected = expect ? ` if ${valueText(expect)}` : ''
  return h('div', {}, code(`${op} ${collection} ${valueText(key)}${changed}${expected}`))
}

function toRow({ id, state, createdAt, action, args, ops, attempts, error }: WriteEntry) {
  const actionLine = !!action && h('div', {}, code(`action ${action} ${valueText(args)}`))
  const moreOps = ops.length > MAX_OPS && `and ${countText(ops.length - MAX_OPS, 'more op')}`
  return [
    code(timeText(createdAt)),
    badge(state, TONES[state]),
    [actionLine, ...ops.slice(0, MAX_OPS).map(opLine), moreOps, errorBox(error?.message)],
    `${attempts}`,
    code(id),
  ]
}

export const outboxPane: Pane = (container, { writes }, signal) => {
  const stop = writes.subscribe(({ rows, error }) => {
    const headings = ['Made', 'State', 'Ops', 'Failed uploads', 'Id']
    render(
      container,
      errorBox(error?.message),
      rows.length > 0
        ? table(headings, rows.slice(0, MAX_WRITES).map(toRow))
        : note('No write is unsettled.'),
      rows.length > MAX_WRITES &&
        note(`These are the oldest ${MAX_WRITES} of ${countText(rows.length, 'write')}.`),
    )
  })
  signal.addEventListener('abort', stop)
}

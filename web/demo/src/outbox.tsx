// The writes of all tabs that the server has yet to confirm, and those that it has rejected.

import { useEffect, useRef } from 'react'
import { flushSync } from 'react-dom'
import { useQuery } from './database.js'
import { takeFocus } from './focus.js'
import { Icon } from './icon.js'
import { WriteItem } from './write-item.js'

interface Props {
  open: boolean
  setOpen(open: boolean): void
}

export function OutboxToggle({ open, setOpen }: Props) {
  const { rows } = useQuery((db) => db.writes)
  const rejected = rows.filter(({ state }) => state === 'rejected').length

  function toggle() {
    flushSync(() => setOpen(!open))
    takeFocus(document.getElementById('outbox'))
  }

  return (
    <button
      id="outbox-toggle"
      type="button"
      aria-expanded={open}
      aria-controls="outbox"
      aria-live="polite"
      onClick={toggle}
    >
      Outbox{' '}
      {rows.length > rejected && <span className="mark pending">{rows.length - rejected} pending</span>}{' '}
      {rejected > 0 && <span className="mark rejected">{rejected} rejected</span>}
    </button>
  )
}

export function Outbox({ open, setOpen }: Props) {
  const { rows } = useQuery((db) => db.writes)

  // A rejected issue vanishes from the list, which must not go unexplained.
  const known = useRef<string[]>([])
  useEffect(() => {
    const rejected = rows.filter(({ state }) => state === 'rejected').map(({ id }) => id)
    if (rejected.some((id) => !known.current.includes(id))) setOpen(true)
    known.current = rejected
  }, [rows, setOpen])

  function close() {
    setOpen(false)
    takeFocus(document.getElementById('outbox-toggle'))
  }

  return (
    <aside id="outbox" aria-label="Outbox" tabIndex={-1} hidden={!open}>
      <div className="toolbar">
        <h2>Outbox</h2>
        <button className="close" type="button" aria-label="Close the outbox" onClick={close}>
          <Icon name="close" />
        </button>
      </div>
      <ol className="writes">
        {rows.map((write) => (
          <WriteItem key={write.id} write={write} />
        ))}
      </ol>
      {rows.length === 0 && (
        <p className="settled">
          Nothing is waiting. Go offline and edit an issue to see your changes queue here.
        </p>
      )}
    </aside>
  )
}

// A <select> whose choice is saved. Browsers change a closed one at each arrow key or letter, which is
// only a look at the options. So such a value waits for Enter, and Escape or leaving takes it back.

import { type KeyboardEvent, type ReactNode, type Ref, useRef, useState } from 'react'

interface Props {
  label: string
  value: string
  onPick(value: string): void
  children: ReactNode
  ref?: Ref<HTMLSelectElement>
}

export function Picker({ label, value, onPick, children, ref }: Props) {
  const [browsed, setBrowsed] = useState<string>()
  const isHandlingKey = useRef(false)

  function pick(next: string) {
    setBrowsed(undefined)
    if (next !== value) onPick(next)
  }

  /** A change that a key makes comes before this timer. A choice from the open list comes later. */
  function noteKey({ key }: KeyboardEvent) {
    isHandlingKey.current = key !== 'Enter'
    setTimeout(() => {
      isHandlingKey.current = false
    })
  }

  function onKeyDown(event: KeyboardEvent) {
    noteKey(event)
    if (browsed === undefined) return
    if (event.key === 'Enter') {
      // It would also open the list.
      event.preventDefault()
      pick(browsed)
    } else if (event.key === 'Escape') {
      // It would also leave the page.
      event.stopPropagation()
      setBrowsed(undefined)
    }
  }

  function onChange(next: string) {
    if (isHandlingKey.current) setBrowsed(next)
    else pick(next)
  }

  return (
    <label>
      {label}
      <select
        ref={ref}
        aria-label={label}
        value={browsed ?? value}
        onKeyDown={onKeyDown}
        onKeyPress={noteKey}
        onChange={({ target }) => onChange(target.value)}
        onBlur={() => setBrowsed(undefined)}
      >
        {children}
      </select>
      {browsed !== undefined && <small role="status">Press Enter to save</small>}
    </label>
  )
}

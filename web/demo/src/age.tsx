import { useSyncExternalStore } from 'react'
import { ago, moment } from './format.js'

const REFRESH_MS = 30_000

function onTick(listener: () => void): () => void {
  const timer = setInterval(listener, REFRESH_MS)
  return () => clearInterval(timer)
}

/** Says how long ago something was, and keeps saying it. */
export function Age({ at }: { at: string }) {
  const age = useSyncExternalStore(onTick, () => ago(at))
  return (
    <time dateTime={at} title={moment(at)}>
      {age}
    </time>
  )
}

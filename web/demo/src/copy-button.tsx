import { useState } from 'react'
import { useAttempt } from './attempt.js'

export function CopyButton({ text }: { text: string }) {
  const attempt = useAttempt()
  const [copied, setCopied] = useState(false)

  async function copy() {
    const worked = await attempt(() => navigator.clipboard.writeText(text))
    setCopied(worked)
  }

  return (
    <button type="button" aria-live="polite" onClick={copy} onBlur={() => setCopied(false)}>
      {copied ? 'Copied' : 'Copy text'}
    </button>
  )
}

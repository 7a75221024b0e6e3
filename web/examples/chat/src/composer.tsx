// The form that sends a message or a reply, with a file if the user has chosen one.

import { type SubmitEvent, useState } from 'react'
import { MAX_FILE_BYTES } from '../limits.mjs'
import { useChat } from './context.js'

export function Composer({
  channelId,
  parentId,
  label,
}: {
  channelId: number
  parentId?: string
  label: string
}) {
  const { db, session, setFailure } = useChat()
  const [body, setBody] = useState('')
  const [file, setFile] = useState<File>()
  const isEmpty = !body.trim() && !file

  async function send() {
    const bytes = file && new Uint8Array(await file.arrayBuffer())
    // One write keeps both rows or neither. Only the message is uploaded, since `unsent_files` is local.
    await db.write(
      (tx) => {
        const id = tx.messages.insert({
          channel_id: channelId,
          parent_id: parentId ?? null,
          author_id: session.user,
          body,
          attachment: file ? { name: file.name, size: file.size } : null,
        })
        if (bytes) tx.unsent_files.insert({ message_id: id, channel_id: channelId, bytes })
      },
      // If the server rejects the write, status.tsx shows this, so the text is not lost.
      { meta: `Your message “${body || file?.name}”` },
    )
  }

  /** Empties the form at once, so that a second press sends nothing, and fills it again if the write fails. */
  function submit(event: SubmitEvent) {
    event.preventDefault()
    setBody('')
    setFile(undefined)
    send().catch((error) => {
      setBody((typedSince) => body + typedSince)
      setFile(file)
      setFailure(error)
    })
  }

  function choose(input: HTMLInputElement) {
    const chosen = input.files?.[0]
    // Without this, choosing the same file again would be no change.
    input.value = ''
    if (!chosen || chosen.size <= MAX_FILE_BYTES) setFile(chosen)
    else setFailure(new Error(`${chosen.name} is too large. A file can have ${MAX_FILE_BYTES / 2 ** 20} MB.`))
  }

  return (
    <form className="composer" onSubmit={submit}>
      {file && (
        <button type="button" className="file" title="Remove the file" onClick={() => setFile(undefined)}>
          {file.name} ×
        </button>
      )}
      <div>
        <input
          className="text"
          aria-label={label}
          placeholder={label}
          maxLength={4000}
          value={body}
          onChange={(event) => setBody(event.target.value)}
        />
        <label className="attach">
          Attach
          <input type="file" onChange={(event) => choose(event.target)} />
        </label>
        <button type="submit" disabled={isEmpty}>
          Send
        </button>
      </div>
    </form>
  )
}

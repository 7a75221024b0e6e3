import { type UploadBatch, type UploadResult, WriteRejected } from 'tabstep'

type Outcome = UploadResult | { rejected: string }

/** One tab calls this with the oldest writes, in order, until each is accepted or rejected. */
export const uploadBatch: UploadBatch = async (writes, { signal }) => {
  const response = await fetch('/v1/writes', { method: 'POST', body: JSON.stringify(writes), signal })
  if (!response.ok) throw new Error(`the server answered ${response.status}`)
  const outcomes: Outcome[] = await response.json()
  return outcomes.map((outcome) => ('rejected' in outcome ? new WriteRejected(outcome.rejected) : outcome))
}

import { type Upload, WriteRejected } from 'tabstep'

/** One tab calls this for each write, in order, until it is accepted or rejected. */
export const upload: Upload = async (write, { signal }) => {
  const response = await fetch('/v1/writes', { method: 'POST', body: JSON.stringify(write), signal })
  if (response.status === 422) throw new WriteRejected(await response.text())
  if (!response.ok) throw new Error(`the server answered ${response.status}`)
  return { txid: (await response.json()).txid }
}

// The control routes of tabstep-dev. A real app has no such file.

import { TABLE } from './schema.js'

export async function countIssues(): Promise<number | undefined> {
  const response = await send('GET', 'tables')
  const tables: { name: string; rows: number }[] = await response.json()
  return tables.find(({ name }) => name === TABLE)?.rows
}

export const changeAnIssue = () => send('POST', 'demo/traffic', { table: TABLE, changes: 1 })

export const expireShape = () => send('POST', 'expire', { table: TABLE })

/** Drops every shape request, until `reconnect`. */
export const disconnect = () => send('POST', 'faults', { table: TABLE, kind: 'drop', times: 0 })

export const reconnect = () => send('DELETE', `faults?table=${TABLE}`)

async function send(method: string, route: string, body?: object): Promise<Response> {
  const path = `/dev/${route}`
  const response = await fetch(path, { method, body: body ? JSON.stringify(body) : null }).catch((cause) => {
    throw new Error('tabstep-dev could not be reached; check that it is still running', { cause })
  })
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${await response.text()}`)
  return response
}

// The control routes of tabstep-dev. A real app has no such file.

import { SYNCED } from './schema.js'

export class ServerUnreachable extends Error {}

export async function countIssues(): Promise<number | undefined> {
  const response = await send('GET', 'tables')
  const tables: { name: string; rows: number }[] = await response.json()
  return tables.find(({ name }) => name === 'issues')?.rows
}

export const changeAnIssue = () => send('POST', 'demo/traffic', { table: 'issues', changes: 1 })

export const expireShapes = () => Promise.all(SYNCED.map((table) => send('POST', 'expire', { table })))

/** Drops every upload and every shape request, until `reconnect`. */
export async function disconnect(): Promise<void> {
  // The page says "Offline" once the issues are cut, so they go last.
  for (const target of [{ uploads: true }, ...SYNCED.toReversed().map((table) => ({ table }))]) {
    await send('POST', 'faults', { ...target, kind: 'drop', times: 0 })
  }
}

export const reconnect = () => send('DELETE', 'faults')

export const rejectAnUpload = (reason: string) =>
  send('POST', 'faults', { uploads: true, kind: 'reject', reason })

async function send(method: string, route: string, body?: object): Promise<Response> {
  const path = `/dev/${route}`
  const response = await fetch(path, { method, body: body ? JSON.stringify(body) : null }).catch((cause) => {
    throw new ServerUnreachable('tabstep-dev could not be reached; check that it is still running', { cause })
  })
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${await response.text()}`)
  return response
}

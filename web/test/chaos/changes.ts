// Judges the writes that do more than set values, by what the server's rows have become.

import { isDeepStrictEqual } from 'node:util'
import type { UploadBody } from 'tabstep'
import type { DevServer } from '../fixture/server.js'
import type { Mark } from './resident.js'

export type Counter = {
  id: string
  votes: number
  tags: string[]
  look: Record<string, number>
  step: number
}

export type Thread = { id: number; name: string; parent: number | null; parent_name: string | null }

/** The server's rows of the two tables, in the order of their keys. */
export async function readChangedTables(
  server: DevServer,
): Promise<{ counters: Counter[]; threads: Thread[] }> {
  const read = <R>(table: string) => server.call<Record<keyof R, string>[]>('GET', `rows?table=${table}`)
  const counters = (await read<Counter>('counters')).map((row) => ({
    id: row.id,
    votes: Number(row.votes),
    // No tag needs quotes.
    tags: row.tags.match(/\w+/g) ?? [],
    look: JSON.parse(row.look),
    step: Number(row.step),
  }))
  const threads = (await read<Thread>('threads')).map((row) => ({
    ...row,
    id: Number(row.id),
    parent: row.parent === null ? null : Number(row.parent),
  }))
  return {
    counters: counters.sort((a, b) => (a.id < b.id ? -1 : 1)),
    threads: threads.sort((a, b) => a.id - b.id),
  }
}

/** How many votes a body carries. */
export function votesIn({ ops }: UploadBody): number {
  const change = ops[0]?.changes?.votes
  return change && 'increment' in change ? Number(change.increment) : 0
}

/** What the writers' counters must be after these writes. It is the model of `changes` in resident.ts. */
export function countersAfter(applied: { mark: Mark; body: UploadBody }[]): Counter[] {
  const counters = new Map<string, Counter>()
  for (const { mark, body } of applied) {
    const { writer, kind, n } = mark
    if (kind === 'upsert') {
      const votes = counters.get(writer)?.votes ?? 0
      counters.set(writer, { id: writer, votes, tags: [], look: {}, step: 0 })
    }
    const counter = counters.get(writer)
    if (!counter) continue
    const tag = `t${n % 3}`
    if (kind === 'increment' || kind === 'action') counter.votes++
    // Its two votes may have come as one write or as two. `Judge` checks their sum.
    if (kind === 'coalesce') counter.votes += votesIn(body)
    if (kind === 'add' && !counter.tags.includes(tag)) counter.tags.push(tag)
    if (kind === 'remove') counter.tags = counter.tags.filter((other) => other !== tag)
    if (kind === 'merge') counter.look[tag] = n
    if (kind === 'expect') counter.step++
  }
  return [...counters.values()].sort((a, b) => (a.id < b.id ? -1 : 1))
}

/** There must be a thread for each insert, and each must have the real key of the parent that it names. */
export function threadProblems(threads: Thread[], inserts: Mark[]): string[] {
  const names = new Map(threads.map(({ id, name }) => [id, name]))
  const problems = threads
    .filter(({ parent, parent_name }) => (parent === null ? null : names.get(parent)) !== parent_name)
    .map(
      ({ name, parent, parent_name }) => `the parent of the thread ${name} is ${parent}, not ${parent_name}`,
    )
  const inserted = inserts.map(({ writer, n }) => `${writer}-${n}`)
  if (!isDeepStrictEqual([...names.values()], inserted)) {
    problems.push(`the server's ${threads.length} threads are not the ${inserted.length} that were inserted`)
  }
  return problems
}

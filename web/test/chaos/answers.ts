// The queries of the test of scale, and their answers from the server's own log.

import type { DevServer } from '../fixture/server.js'

export interface Issue {
  id: string
  number: number
  status: string
  priority: number
  title: string
}

export interface Question {
  where: { status?: string; priority?: number; number?: { gte: number } }
  orderBy: { updated_at: 'desc' } | { number: 'asc' }
  limit: number
}

/** Ten for each tab, and no two alike. The first is the newest open issues. */
export function questions(tab: number, rows: number): Question[] {
  const newest = (where: Question['where']): Question => ({
    where,
    orderBy: { updated_at: 'desc' },
    limit: 30 + tab,
  })
  return [
    ...['open', 'in_progress', 'closed'].map((status) => newest({ status })),
    ...['open', 'closed'].map((status) => newest({ status, priority: tab % 5 })),
    ...[0, 1, 2, 3, 4].map((fifth): Question => {
      const gte = Math.floor((rows * (fifth * 20 + tab)) / 100)
      return { where: { number: { gte } }, orderBy: { number: 'asc' }, limit: 50 }
    }),
  ]
}

type Kept = Issue & { updated_at: string }

export class Answers {
  readonly #server: DevServer
  readonly #rows = new Map<string, Kept>()
  #position = 'offset=-1'
  #newest: Kept[] = []
  #numbered: Kept[] = []

  constructor(server: DevServer) {
    this.#server = server
  }

  get count(): number {
    return this.#rows.size
  }

  /** Reads the shape on to its end. All the rows in one response would be too long for a string. */
  async catchUp(): Promise<void> {
    const shape = 'table=issues&replica=full&columns=id,number,status,priority,title,updated_at'
    for (let done = false; !done; ) {
      const response = await fetch(`${this.#server.url}/v1/shape?${shape}&${this.#position}`)
      if (!response.ok) throw new Error(`the shape answered ${response.status}: ${await response.text()}`)
      const [offset, handle] = ['offset', 'handle'].map((name) => response.headers.get(`electric-${name}`))
      this.#position = `offset=${offset}&handle=${handle}`
      for (const { headers, value } of await response.json()) {
        if (headers.control === 'up-to-date') done = true
        else if (headers.operation === 'delete') this.#rows.delete(value.id)
        else if (value)
          this.#rows.set(value.id, { ...value, number: +value.number, priority: +value.priority })
      }
    }
    const compare = (a: string, b: string) => Number(a > b) - Number(a < b)
    const all = [...this.#rows.values()]
    this.#newest = all.toSorted((a, b) => compare(b.updated_at, a.updated_at) || compare(a.id, b.id))
    this.#numbered = all.sort((a, b) => a.number - b.number)
  }

  to({ where, orderBy, limit }: Question): Issue[] {
    const found: Issue[] = []
    for (const { id, number, status, priority, title } of 'number' in orderBy
      ? this.#numbered
      : this.#newest) {
      const fits = status === (where.status ?? status) && priority === (where.priority ?? priority)
      if (fits && number >= (where.number?.gte ?? 0)) found.push({ id, number, status, priority, title })
      if (found.length === limit) break
    }
    return found
  }
}

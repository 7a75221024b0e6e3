import { DevServer } from '../test/fixture/server.js'

export interface Listed {
  id: string
  title: string
  /** Only the demo's issues have one. */
  authorId?: string | undefined
}

/** As `now` in the pages. */
export const now = () => performance.timeOrigin + performance.now()

/** A server with one size of table, and the 50 rows that every screen must show. */
export class Backend {
  newest: Listed[] = []
  #changes = 0
  #stamp = 0

  private constructor(
    readonly server: DevServer,
    readonly rows: number,
    /** The demo lists issues by when they were filed, and the benchmark by when they changed. */
    readonly order: 'created_at' | 'updated_at',
  ) {}

  /** With `related`, it has the demo's three tables. */
  static async start(site: string, rows: number, related = false): Promise<Backend> {
    const server = await DevServer.start('--static', site)
    const backend = new Backend(server, rows, related ? 'created_at' : 'updated_at')
    try {
      await server.call('POST', 'demo/seed', { table: 'issues', rows, related })
      await backend.#prepare()
      await backend.reread()
    } catch (error) {
      await server.stop()
      throw error
    }
    return backend
  }

  /** Has the server make its snapshot now, so that no contender waits for that. */
  async #prepare(): Promise<void> {
    await (await fetch(`${this.server.url}/v1/shape?table=issues&offset=-1`)).arrayBuffer()
  }

  /** Asks the server for the right answer. */
  async reread(): Promise<void> {
    const body = JSON.stringify({ where: "status = 'open'", order_by: `${this.order} DESC, id`, limit: 50 })
    const url = `${this.server.url}/v1/shape?table=issues&log=changes_only&offset=now`
    const response = await fetch(url, { method: 'POST', body })
    if (!response.ok) throw new Error(`the server's own answer failed: ${await response.text()}`)
    const { data } = (await response.json()) as { data: { value?: Listed & { author_id?: string } }[] }
    this.newest = data.flatMap(({ value }) =>
      value ? { id: value.id, title: value.title, authorId: value.author_id } : [],
    )
    if (this.newest.length !== 50) throw new Error(`the server has ${this.newest.length} open issues, not 50`)
  }

  /** Retitles the last of the 50 and moves it to the top. Returns it, and when the request was sent. */
  async change(): Promise<Listed & { sent: number }> {
    const { id } = this.newest.pop() as Listed
    const title = `Changed on the server, number ${++this.#changes}`
    this.newest.unshift({ id, title })
    this.#stamp = Math.max(Date.now(), this.#stamp + 1)
    const row = { id, title, [this.order]: new Date(this.#stamp).toISOString() }
    const sent = now()
    await this.server.change('issues', { op: 'update', row })
    return { id, title, sent }
  }

  /** Retitles the first of the 50. Returns when the request was sent. */
  async retitle(): Promise<number> {
    const row = { id: (this.newest[0] as Listed).id, title: `Retitled, number ${++this.#changes}` }
    this.newest[0] = { ...this.newest[0], ...row }
    const sent = now()
    await this.server.change('issues', { op: 'update', row })
    return sent
  }
}

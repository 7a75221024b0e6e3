// One live query on screen, which grows as the user scrolls.

import type { Query, Result } from 'tabstep'
import { find } from './dom.js'
import { count } from './format.js'
import { List } from './list.js'
import type { Issue, IssueQuery, Issues } from './schema.js'

const PAGE = 50

export class Feed {
  readonly #issues: Issues
  readonly #root = find('#feed')
  readonly #end = find('#end')
  readonly #list = new List(find('#rows'))
  readonly #nearEnd = new IntersectionObserver(
    (entries) => {
      if (entries.at(-1)?.isIntersecting) this.#grow()
    },
    { rootMargin: '600px' },
  )
  #query: Query<Issue> | undefined
  #unsubscribe: (() => void) | undefined

  constructor(issues: Issues) {
    this.#issues = issues
  }

  /** Replaces the query. The old rows stay until the new ones are there, so nothing flickers. */
  show(options: IssueQuery): void {
    this.#unsubscribe?.()
    this.#root.ariaBusy = 'true'
    const filtered = Object.keys(options.where ?? {}).length > 0
    let first = true

    this.#query = this.#issues.query({ ...options, limit: PAGE })
    this.#unsubscribe = this.#query.subscribe((result) => {
      if (first) scrollTo(0, 0)
      this.#list.render(result.rows, { highlight: !first })
      this.#describe(result, filtered)
      first = false
      // Observing anew reports the end again if it is still in view, as on a tall screen.
      this.#nearEnd.disconnect()
      this.#nearEnd.observe(this.#end)
    })
  }

  #grow(): void {
    const query = this.#query
    if (query?.current.hasMore) query.setLimit(query.current.rows.length + PAGE)
  }

  /** No rows means "there are none" only if the result is complete. */
  #describe({ rows, complete, hasMore, error }: Result<Issue>, filtered: boolean): void {
    const { length } = rows
    this.#root.ariaBusy = `${!complete && !error}`
    this.#end.textContent = hasMore
      ? 'Loading more…'
      : `${count(length)} ${length === 1 ? 'issue' : 'issues'}`

    if (length > 0) this.#root.dataset.state = 'rows'
    else if (error) this.#blank('failed', 'The issues could not be loaded', error.message)
    else if (!complete) this.#root.dataset.state = 'loading'
    else if (filtered)
      this.#blank('unmatched', 'No issues match', 'If one comes to match, it will appear here.')
    else this.#blank('empty', 'No issues yet', 'Simulate traffic to have some filed.')
  }

  #blank(state: string, heading: string, text: string): void {
    this.#root.dataset.state = state
    find('#blank h2').textContent = heading
    find('#blank p').textContent = text
  }
}

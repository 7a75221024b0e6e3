// One live list of issues on screen.

import type { Live, Query, Result } from 'tabstep'
import { actionOf } from './actions.js'
import { find, setText } from './dom.js'
import { counted } from './format.js'
import { List } from './list.js'
import { issueRow, type Listed } from './row.js'
import type { Issue, IssueQuery, Tracker } from './schema.js'

const PAGE = 50

export class Feed {
  readonly #db: Tracker
  readonly #root = find('#feed')
  readonly #end = find('#end')
  readonly #list = new List(find('#rows'), issueRow)
  readonly #nearEnd = new IntersectionObserver(
    (entries) => {
      if (entries.at(-1)?.isIntersecting) this.#grow()
    },
    { rootMargin: '600px' },
  )
  /** Set while the list is one that grows. */
  #query: Query<Issue> | undefined
  #stops: (() => void)[] = []

  constructor(db: Tracker) {
    this.#db = db
    db.writes.subscribe(() => this.#markRejected())
  }

  /** Shows the matching issues and their number, and more of them as the user scrolls. */
  browse({ where = {}, search, orderBy }: IssueQuery): void {
    const { issues } = this.#db.collections
    const query = issues.query({ where, search, orderBy, limit: PAGE })
    this.show(query, !!search || Object.keys(where).length > 0)
    this.#query = query
    this.#stops.push(
      issues.count({ where, search }).subscribe(({ count, complete, error }) => {
        setText(find('#total'), complete && !error ? counted(count, 'issue') : '')
      }),
    )
  }

  /** The old rows stay until the new ones are there, so nothing flickers. */
  show(live: Live<Listed>, filtered = false): void {
    for (const stop of this.#stops) stop()
    this.#query = undefined
    this.#root.ariaBusy = 'true'
    let first = true

    this.#stops = [
      live.subscribe((result) => {
        if (first) scrollTo(0, 0)
        this.#list.render(result.rows, { highlight: !first })
        this.#markRejected()
        this.#describe(result, filtered)
        first = false
        // Observing anew reports the end again if it is still in view, as on a tall screen.
        this.#nearEnd.disconnect()
        this.#nearEnd.observe(this.#end)
      }),
    ]
  }

  /** Gives the keyboard to an issue's row, or to the list if it has no such row. */
  focus(id: string | undefined): void {
    const row = this.#rows().find(({ dataset }) => dataset.key === id)
    if (row) find('a', row).focus()
    else this.#root.focus({ preventScroll: true })
  }

  #rows(): HTMLElement[] {
    return [...this.#root.querySelectorAll<HTMLElement>('.issue')]
  }

  #grow(): void {
    const query = this.#query
    if (query?.current.hasMore) query.setLimit(query.current.rows.length + PAGE)
  }

  /** A rejected write has been rolled back, so only the outbox knows of it. */
  #markRejected(): void {
    const rejected = this.#db.writes.current.rows.filter(({ state }) => state === 'rejected')
    const ids = new Set<string | undefined>(rejected.map((write) => actionOf(write).issue.id))
    for (const row of this.#rows()) {
      find('.rejected', row).hidden = !ids.has(row.dataset.key)
    }
  }

  /** No rows means "there are none" only if the result is complete. */
  #describe({ rows, complete, hasMore, error }: Result<Listed>, filtered: boolean): void {
    this.#root.ariaBusy = `${!complete && !error}`
    this.#end.textContent =
      error?.message ?? (hasMore && this.#query ? 'Loading more…' : counted(rows.length, 'issue'))

    if (rows.length > 0) this.#root.dataset.state = 'rows'
    else if (error) this.#blank('failed', 'The issues could not be loaded', error.message)
    else if (!complete) this.#root.dataset.state = 'loading'
    else if (filtered)
      this.#blank('unmatched', 'No issues match', 'If one comes to match, it will appear here.')
    else this.#blank('empty', 'No issues yet', 'File one, and it will appear here.')
  }

  #blank(state: string, heading: string, text: string): void {
    this.#root.dataset.state = state
    find('#blank h2').textContent = heading
    find('#blank p').textContent = text
  }
}

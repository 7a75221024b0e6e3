// A list with related rows beside a flat one, and a change in an atomic group beside one in a lone shape.

import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Backend, type Listed, now } from '../backend.js'
import type { Tab } from '../browser.js'
import { type ListName, overviewText } from '../pages/related-list.js'
import { inTurn, rounds } from '../settings.js'
import { SlowLink } from '../slow-link.js'
import type { Trial } from '../trial.js'
import { timeToDisk } from './loading.js'

const UPDATES = 10

/** Long enough for the next long poll to have reached the server, also over the slow link. */
const PAUSE_MS = 150

interface Comment {
  id: string
  issue_id: string
  /** The server lists every value as text. */
  author_id: string
  created_at: string
}

/** What each list must show, worked out from the server's rows. */
class Answers {
  private constructor(
    readonly backend: Backend,
    readonly handles: Map<string, string>,
    readonly comments: Comment[],
  ) {}

  static async read(backend: Backend): Promise<Answers> {
    const rowsOf = <Row>(table: string) => backend.server.call<Row[]>('GET', `rows?table=${table}`)
    const users = await rowsOf<{ id: string; handle: string }>('users')
    const comments = await rowsOf<Comment>('comments')
    const listed = new Set(backend.newest.map(({ id }) => id))
    const handles = new Map(users.map(({ id, handle }) => [id, handle]))
    return new Answers(
      backend,
      handles,
      comments.filter(({ issue_id }) => listed.has(issue_id)),
    )
  }

  of(list: ListName): Listed[] {
    return list === 'flat' ? this.backend.newest : this.backend.newest.map((issue) => this.#nested(issue))
  }

  #nested({ id, title, authorId = '' }: Listed): Listed {
    const newestFirst = (a: Comment, b: Comment) =>
      Date.parse(b.created_at) - Date.parse(a.created_at) || b.id.localeCompare(a.id)
    const own = this.comments.filter(({ issue_id }) => issue_id === id).sort(newestFirst)
    const latest = own.slice(0, 3).map(({ id, author_id }) => ({ id, author: this.handles.get(author_id) }))
    return {
      id,
      title: overviewText({ title, author: this.handles.get(authorId), comments: own.length, latest }),
    }
  }

  /** Adds a comment to an issue, and returns when the request was sent. */
  async comment(issueId: string): Promise<number> {
    const comment = {
      id: randomUUID(),
      issue_id: issueId,
      author_id: '1',
      created_at: new Date().toISOString(),
    }
    this.comments.push(comment)
    const sent = now()
    await this.backend.server.change('comments', { op: 'insert', row: { ...comment, body: 'Noted.' } })
    return sent
  }
}

function showList(tab: Tab, list: ListName): Promise<number> {
  return tab.page.evaluate((list) => globalThis.showList(list), list)
}

async function timeUpdates(
  tab: Tab,
  change: () => Promise<number>,
  expected: () => Listed[],
): Promise<number[]> {
  const times: number[] = []
  while (times.length < UPDATES) {
    const sent = await change()
    await sleep(PAUSE_MS)
    times.push((await tab.shown(expected())) - sent)
  }
  return times
}

async function synced(trial: Trial, url: string): Promise<Tab> {
  const browser = await trial.firstVisit()
  const tab = await browser.visit(url)
  await timeToDisk(tab, trial.backend.rows)
  await browser.rest(10_000)
  return tab
}

/** Changes rows that the list does not show. A change that it does show then tells that all have arrived. */
async function readsForUnrelatedChanges(tab: Tab, answers: Answers): Promise<number> {
  const { backend } = answers
  const reads = await tab.page.evaluateHandle(() => countReads())
  await tab.shown(answers.of('nested'), await showList(tab, 'nested'))
  const forLoad = await reads.evaluate((read) => read())
  if (forLoad === 0) throw new Error('the page does not see its reads')
  for (let i = 0; i < UPDATES; i++) {
    await answers.comment(randomUUID())
    await backend.server.change('users', {
      op: 'upsert',
      row: { id: 10_000 + i, handle: randomUUID(), team: 'web', role: 'guest' },
    })
    await sleep(PAUSE_MS)
  }
  await backend.retitle()
  await tab.shown(answers.of('nested'))
  return (await reads.evaluate((read) => read())) - forLoad
}

export async function relatedRows(trial: Trial): Promise<void> {
  const { backend } = trial
  const answers = await Answers.read(backend)
  const isOurs = trial.name === 'tabstep'
  const take = async () => {
    const tab = await synced(trial, trial.url('', isOurs ? 'related' : 'tanstack-related'))
    const loads: number[] = []
    const updates = { flat: [] as number[], nested: [] as number[] }
    const comments: number[] = []
    for (const round of rounds(4)) {
      for (const list of inTurn(['nested', 'flat'] as const, round)) {
        const expected = () => answers.of(list)
        const asked = await showList(tab, list)
        const shown = await tab.shown(expected(), asked)
        updates[list].push(...(await timeUpdates(tab, () => backend.retitle(), expected)))
        if (list === 'flat') continue
        loads.push(shown - asked)
        if (round === 0)
          comments.push(
            ...(await timeUpdates(tab, () => answers.comment(backend.newest[0]?.id ?? ''), expected)),
          )
      }
    }
    return {
      'related.first': loads.slice(0, 1),
      'related.load': loads.slice(1),
      'related.update': updates.nested,
      'related.flat': updates.flat,
      'related.comment': comments,
      'related.reads': isOurs ? await readsForUnrelatedChanges(tab, answers) : [],
    }
  }
  const compared = [
    'related.first',
    'related.load',
    'related.update',
    'related.flat',
    'related.comment',
  ] as const
  await trial.measure([...compared, ...(isOurs ? (['related.reads'] as const) : [])], take, trial.syncMs)
  await trial.quit()
}

/** Issues change, and comments stay idle. */
export async function groupDelay(trial: Trial): Promise<void> {
  const { backend } = trial
  const link = await SlowLink.start(backend.server.url)
  for (const [metric, query] of [
    ['group.lone', ''],
    ['group.idle', 'atomic'],
  ] as const) {
    const take = async () => {
      const tab = await synced(trial, trial.url(query, 'related').replace(backend.server.url, link.url))
      await tab.shown(backend.newest, await showList(tab, 'flat'))
      const change = () => sleep(PAUSE_MS).then(() => backend.retitle())
      return { [metric]: await timeUpdates(tab, change, () => backend.newest) }
    }
    await trial.measure([metric], take, 60_000)
  }
  await trial.quit()
  link.stop()
}

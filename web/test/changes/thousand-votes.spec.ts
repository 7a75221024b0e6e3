// Relative changes on real Postgres, while much goes wrong.

import { join } from 'node:path'
import { Profile } from '../fixture/browser.js'
import { BASE } from '../fixture/index.js'
import type { Tab } from '../fixture/tab.js'
import { applied, drain, eventually, expect, select, test } from './fixture.js'

const VOTES_PER_TURN = 25

/** In each round, each of the four tabs takes a turn while that fault lasts, and then a leader may be killed. */
const ROUNDS: { uploads?: string; shapes?: string; kill?: 'first browser' | 'second browser' }[] = [
  {},
  { uploads: 'drop' },
  { uploads: 'drop-response', kill: 'first browser' },
  { uploads: 'hold-response' },
  { shapes: 'drop' },
  { uploads: 'hold-response', kill: 'second browser' },
  { uploads: 'drop', shapes: 'drop', kill: 'first browser' },
  { uploads: 'drop-response' },
  { uploads: 'drop-response', shapes: 'hold' },
  { kill: 'first browser' },
]

test('1,000 votes from two browsers, through outages and kills, add up to 1,000', async ({
  openPlanner,
  server,
  client,
  project,
  launchOptions,
  headless,
}, info) => {
  const otherProfile = new Profile(join(project.folder, `profile-${info.testId}`), {
    ...launchOptions,
    headless,
  })
  let made = 0
  const excesses: string[] = []
  const shownBy = new Map<Tab, number>()

  /** The first browser uploads in batches, and the second singly. */
  async function openVoter(browser: string): Promise<Tab> {
    const isFirst = browser === 'first browser'
    const blank = isFirst ? undefined : await otherProfile.visit(new URL(BASE, server.url).href)
    const tab = await openPlanner({ inBatches: isFirst }, blank)
    await tab.page.exposeFunction('onVotes', (votes: number) => {
      shownBy.set(tab, votes)
      if (votes > made) excesses.push(`a tab of the ${browser} showed ${votes} when ${made} had been made`)
    })
    await tab.run(() => {
      posts
        .query({ where: { id: 1 } })
        .subscribe(({ rows }) => Reflect.get(globalThis, 'onVotes')(rows[0]?.votes ?? 0))
    })
    return tab
  }

  async function takeTurn(tab: Tab): Promise<void> {
    for (let n = 0; n < VOTES_PER_TURN; n++) {
      made++
      await tab.run(async () => void (await posts.update(1, { votes: tabstep.increment(1) })))
    }
  }

  try {
    const browsers = { 'first browser': [] as Tab[], 'second browser': [await openVoter('second browser')] }
    for (let n = 0; n < 3; n++) browsers['first browser'].push(await openVoter('first browser'))
    const allTabs = () => Object.values(browsers).flat()

    for (const { uploads, shapes, kill } of ROUNDS) {
      if (uploads) await server.faultUploads(uploads, { times: 0 })
      if (shapes) await server.fault('posts', shapes, { times: 0 })
      await Promise.all(allTabs().map(takeTurn))
      if (kill) {
        const leads = async () =>
          (await Promise.all(browsers[kill].map((tab) => tab.database()))).findIndex(({ leader }) => leader)
        const [leader] = browsers[kill].splice(await leads(), 1)
        await leader?.crash()
        await leader?.close()
      }
      await server.release()
      if (kill) browsers[kill].push(await openVoter(kill))
      for (const tab of allTabs()) await tab.run(() => db.retry())
    }

    for (const tab of allTabs()) await drain(server, tab)
    expect(made).toBe(1000)
    expect(await select(client, 'SELECT votes FROM posts WHERE id = 1')).toEqual([['1000']])
    await eventually(() => allTabs().map((tab) => shownBy.get(tab))).toEqual([1000, 1000, 1000, 1000])
    expect(excesses).toEqual([])
    expect(await applied(server)).toHaveLength(1000)
    expect((await server.uploads()).map(({ outcome }) => outcome)).toContain('repeated')
    expect(otherProfile.errors).toEqual([])
  } finally {
    await otherProfile.quit()
  }
})

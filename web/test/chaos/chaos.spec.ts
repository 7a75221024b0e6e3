// Five tabs read and write while blows rain on them. `make chaos` runs it for long. A SEED repeats
// the blows, though not the browser's timing.

import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Dice } from '../fixture/dice.js'
import { expect, test } from '../fixture/index.js'
import { Backend } from './backend.js'
import { Blows } from './blows.js'
import { checkFile, copyFiles } from './file.js'
import { differences, Judge, truth } from './judge.js'
import { type House, Seat, STRUCK } from './seat.js'
import { setting } from './settings.js'

const SEED = setting('SEED', 7, Number.isSafeInteger, 'a whole number')
/** Without it, there is one round of blows. */
const MINUTES = setting('MINUTES', 0, (n) => n > 0 && Number.isFinite(n), 'a number above 0')

const TABS = 5
/** It outlasts the longest pause between two tries. */
const SETTLE_MS = 120_000
/** Each write that is still unsent then adds this much. */
const UPLOAD_MS = 300

type Truth = Awaited<ReturnType<typeof truth>>

/** What a tab shows that it should not, once all is quiet. */
async function complaints(seat: Seat, version: number, { live }: Truth): Promise<string[]> {
  // A tab that is reloading has no page to ask.
  const view = await seat.tab.run(() => globalThis.resident?.view()).catch(() => undefined)
  if (!view || seat.busy) return [`${seat.writer} has not opened`]
  return [
    ...(view.version === version ? [] : [`it runs version ${view.version}, not ${version}`]),
    ...view.unsettled,
    ...Object.entries(live).flatMap(([name, rows]) =>
      differences(`the query ${name}`, view.live[name], rows),
    ),
  ].map((complaint) => `${seat.writer}: ${complaint}`)
}

test(
  `chaos with SEED=${SEED} loses no write, and leaves every tab equal to the server`,
  { tag: '@long' },
  async ({ server, profile, visit }, info) => {
    test.setTimeout(1.5 * MINUTES * 60_000 + 3 * SETTLE_MS)
    const began = Date.now()
    const clock = () => `${((Date.now() - began) / 1000).toFixed(1)} s`
    const diary = info.outputPath('events.log')
    const log = (event: string) => appendFileSync(diary, `${clock()} ${event}\n`)
    const judge = new Judge(server)
    const { problems } = judge
    const house: House = {
      seed: SEED,
      version: 1,
      resting: false,
      visit,
      hear(writer, news) {
        if (news.type !== 'wrote' && news.type !== 'drafted') log(`${writer} ${JSON.stringify(news)}`)
        judge.hear(writer, news)
      },
      log,
      fail: (problem) => problems.push(problem),
    }
    const failed = () => {
      problems.push(...profile.errors.splice(0).filter((error) => !error.includes(STRUCK)))
      return problems.length > 0
    }
    const backend = new Backend(server, new Dice(SEED + 1))
    const seats = Array.from({ length: TABS }, (_, n) => new Seat(house, n))
    const blows = new Blows(house, seats, server, backend)
    const counts = () => JSON.stringify({ ...judge.counts, transactions: backend.transactions })
    const save = async () => copyFiles(await visit(), 'tabstep-chaos', info.outputDir)
    const verdict = async () => {
      if (!failed()) return
      await save().catch((error) => problems.push(`the files could not be saved: ${error}`))
      const more = problems.length > 20 ? [`and ${problems.length - 20} more`] : []
      const story = `Every blow, handover and error is in ${diary}, beside the database's files`
      throw new Error(
        [`SEED=${SEED} failed at ${clock()}:`, ...problems.slice(0, 20), ...more, story].join('\n'),
      )
    }

    if (MINUTES) console.log(`SEED=${SEED} MINUTES=${MINUTES}`)
    await backend.create()
    for (const seat of seats) await seat.undergo(() => seat.fill())
    await expect.poll(() => failed() || seats.every((seat) => seat.opened)).toBe(true)

    const traffic = async () => {
      for (let minute = 1; !house.resting; await sleep(200)) {
        await backend.change()
        if (Date.now() - began < minute * 60_000) continue
        await judge.readUploads()
        console.log(`minute ${minute++}: ${counts()}`)
      }
    }
    const storm = async () => {
      await blows.rain(MINUTES * 60_000, failed)
      // On a slow machine one round can pass with no write of a kind, which would prove nothing of it.
      while (!failed() && !(judge.counts.resolved && judge.counts.local)) await blows.rain(0, failed)
      house.resting = true
      await Promise.all(seats.map((seat) => seat.undergo(() => seat.rest())))
    }
    await Promise.all([traffic(), storm()])
    await verdict()

    // Nothing hurries the tabs: they must recover by themselves.
    await judge.readUploads()
    const calm = Date.now()
    const patience = SETTLE_MS + UPLOAD_MS * Math.max(0, judge.counts.resolved - judge.counts.applied)
    let expected: Truth
    let left: string[]
    do {
      await sleep(200)
      const now = await truth(server)
      left = (await Promise.all(seats.map((seat) => complaints(seat, house.version, now)))).flat()
      expected = await truth(server)
      if (JSON.stringify(now) !== JSON.stringify(expected)) left.push("the server's rows are still changing")
      for (const { tab, writer } of left.length > 0 ? [] : seats) {
        for (const name of ['tasks', 'labels', 'counters', 'threads'] as const) {
          left.push(
            ...differences(`${writer}: ${name}`, await tab.run((n) => resident?.read(n), name), now[name]),
          )
        }
      }
      log(`waiting for: ${left.map((text) => text.slice(0, 60)).join('; ')}`)
    } while (left.length > 0 && !failed() && Date.now() - calm < patience)
    const settled = Date.now() - calm
    problems.push(...left)
    await judge.readUploads()
    console.log(`blows: ${JSON.stringify(blows.counts)}, ${blows.onLeader} of them at the leader`)
    console.log(`kinds of write: ${JSON.stringify(judge.kinds)}`)
    console.log(`after ${clock()}, of which ${settled} ms to settle: ${counts()}`)
    await verdict()

    judge.judgeWrites()
    judge.judgeChanges(expected)
    const drafts = await Promise.all(seats.map(({ tab }) => tab.run(() => resident?.read('drafts') ?? [])))
    for (const rows of drafts) judge.judgeDrafts(rows)
    await verdict()

    // Killed tabs leave the WAL as it is.
    await Promise.all(seats.map(({ tab }) => tab.crash()))
    const files = await save()
    const [database = '', ...successors] = files.filter((path) => path.endsWith('.sqlite'))
    expect(successors, 'files that replaced a damaged one').toEqual([])
    expect(files).toContain(`${database}-wal`)
    expect(await checkFile(database), 'the rows in the file').toMatchObject({
      tasks: expected.tasks.length,
      labels: expected.labels.length,
      counters: expected.counters.length,
      threads: expected.threads.length,
      drafts: drafts[0]?.length,
    })
    await verdict()

    const { resolved, local, leaders, rejected, repeated } = judge.counts
    const happened = {
      ...blows.counts,
      resolved,
      local,
      handovers: leaders - 1,
      ...(MINUTES && { rejected, repeated, ...judge.kinds }),
    }
    for (const [what, count] of Object.entries(happened)) expect(count, what).toBeGreaterThan(0)
  },
)

// What partitions cost: opening a stored one, starting with many stored, and switching through many.

import { setTimeout as sleep } from 'node:timers/promises'
import { weigh } from '../../test/chaos/memory.js'
import type { DevServer } from '../../test/fixture/server.js'
import type { Backend, Listed } from '../backend.js'
import type { Tab } from '../browser.js'
import { type CollectionName, LATEST, MESSAGE_COLUMNS } from '../pages/partitions/messages.js'
import { CHANNELS, MEMORY_PARTS, type MemoryPart, SWITCHES } from '../report/partitions.js'
import { inTurn, rounds } from '../settings.js'
import { type Run, Trial } from '../trial.js'
import { letSave } from './loading.js'

/** Deals messages to the first `channels` in turn, and lists the channel of each. */
function deal(channels: number, each: number): number[] {
  return Array.from({ length: channels * each }, (_, turn) => turn % channels)
}

/** Only the channels that get shown are long, because the server reads its whole table for each partition. */
const CHANNEL_OF_MESSAGE = [...deal(CHANNELS.many, 2), ...deal(SWITCHES.late, LATEST)]
const ROWS = CHANNEL_OF_MESSAGE.length

const LIMIT_MS = 300_000

/** The first rounds of openings are not counted, since they compile the code that the rest run. */
const WARM_UP_ROUNDS = 5

/** Long enough for a partition that was opened to have caught up, so that it does not slow the next opening. */
const PAUSE_MS = 100

/** An owner first looks for old partitions after six seconds. The memory that this takes is to be counted. */
const FIRST_SWEEP_MS = 7000

/** Requests and locks come and go, so their figure is the most that were seen after any of this many switches. */
const COUNTED_SWITCHES = 10

/** A server's table of messages, in which a higher id is a later message. Only its channels depend on `channels`. */
class Messages {
  readonly #rows

  constructor(readonly channels: number) {
    this.#rows = CHANNEL_OF_MESSAGE.map((channel, id) => ({
      id,
      channel_id: channel % channels,
      body: `Message ${id} says that the export has a header and no rows.`,
      sent_at: new Date(Date.UTC(2026, 0, 1) + id * 1000).toISOString(),
    }))
  }

  get table(): string {
    return `messages_in_${this.channels}`
  }

  seed(server: DevServer): Promise<void> {
    return server.table(this.table, ['id'], MESSAGE_COLUMNS, this.#rows)
  }

  /** What the screen must show for a channel. */
  latest(channel: number): Listed[] {
    const own = this.#rows.filter(({ channel_id }) => channel_id === channel)
    return own
      .slice(-LATEST)
      .reverse()
      .map(({ id, body }) => ({ id: `${id}`, title: body }))
  }
}

/** A profile, and the table that it syncs. */
interface Profile {
  size: keyof typeof CHANNELS
  messages: Messages
  trial: Trial
}

function chatUrl({ trial, messages }: Profile, query = ''): string {
  return trial.url(`table=${messages.table}&${query}`, 'partitions')
}

function memoryMetrics<Stage extends string>(stage: Stage) {
  return (Object.keys(MEMORY_PARTS) as MemoryPart[]).map((part) => `${stage}.${part}` as const)
}

/** Weighs a tab, and names each part as `memoryMetrics` does. */
async function memorySamples(stage: string, tab: Tab): Promise<Record<string, number>> {
  await tab.page.evaluate(() => probe.forgetFrames())
  const bytes = await weigh(tab)
  return Object.fromEntries(
    Object.entries(MEMORY_PARTS).map(([part, name]) => {
      const size = bytes[name]
      if (!size) throw new Error(`the tab's ${name} could not be weighed`)
      return [`${stage}.${part}`, size]
    }),
  )
}

/** Returns the time from asking for a channel until the right rows were on screen. */
async function showChannel(tab: Tab, name: CollectionName, messages: Messages, channel: number) {
  const asked = await tab.page.evaluate(
    async ({ name, channel }) => {
      const asked = (await chat).show(name, channel)
      // To answer sooner would put the benchmark's own work in the query's way.
      await probe.nextFrame(asked)
      return asked
    },
    { name, channel },
  )
  return (await tab.shown(messages.latest(channel), asked)) - asked
}

async function storeAllChannels(profile: Profile): Promise<void> {
  const { trial, messages, size } = profile
  const take = async () => {
    const browser = await trial.firstVisit()
    const { page } = await browser.visit(chatUrl(profile))
    await page.evaluate(async (channels) => (await chat).store(channels), messages.channels)
    const { messages: rows, channels } = await page.evaluate(async () => (await chat).stored())
    if (rows !== ROWS || channels !== messages.channels)
      throw new Error(`${rows} rows of ${channels} channels are stored, not ${ROWS} of ${messages.channels}`)
    await letSave(browser)
    return {}
  }
  trial.synced = await trial.measure([`partition.${size}.start`], take, LIMIT_MS)
  await trial.quit()
}

/** The server drops every shape request, so the rows can come only from the store. */
async function startOffline(profile: Profile, isWeighed: boolean): Promise<void> {
  const { trial, messages, size } = profile
  const stage = `partition.${size}` as const
  await trial.backend.server.fault(messages.table, 'drop', { times: 0 })
  await trial.measure([`${stage}.start`, ...memoryMetrics(stage)], async () => {
    const browser = await trial.restart()
    const tab = await browser.visit(chatUrl(profile, 'channel=0'))
    const start = { [`${stage}.start`]: (await tab.completed(messages.latest(0))) - tab.began }
    await browser.rest(1000)
    if (!isWeighed) return start
    await sleep(FIRST_SWEEP_MS)
    return { ...start, ...(await memorySamples(stage, tab)) }
  })
  await trial.quit()
  await trial.backend.server.release()
}

/** Each round has a channel that this visit has not used, so its partition is stored and is not being synced. */
async function openStoredChannels(profile: Profile): Promise<void> {
  const { trial, messages } = profile
  const take = async () => {
    const browser = await trial.restart()
    const tab = await browser.visit(chatUrl(profile, 'plain'))
    await tab.page.evaluate(async () => (await chat).live('plain'))
    await browser.rest(10_000)
    const snapshotsBefore = browser.snapshots
    const times = { plain: [] as number[], partitioned: [] as number[] }
    const channels = Math.min(WARM_UP_ROUNDS + rounds(60).length, SWITCHES.late)
    for (let channel = 0; channel < channels; channel++) {
      for (const name of inTurn(['plain', 'partitioned'] as const, channel)) {
        times[name].push(await showChannel(tab, name, messages, channel))
        await sleep(PAUSE_MS)
        await tab.page.evaluate(async () => (await chat).close())
        await sleep(PAUSE_MS / 4)
      }
    }
    if (browser.snapshots > snapshotsBefore) throw new Error('a stored partition was loaded again')
    return {
      'partition.plain.open': times.plain.slice(WARM_UP_ROUNDS),
      'partition.stored.open': times.partitioned.slice(WARM_UP_ROUNDS),
    }
  }
  await trial.measure(['partition.plain.open', 'partition.stored.open'], take, LIMIT_MS)
  await trial.quit()
}

/** On a first visit, each channel is loaded, shown and followed before the next takes its place. */
async function switchChannels(profile: Profile): Promise<void> {
  const { trial, messages } = profile
  const { server } = trial.backend
  const moments = ['early', 'late'] as const
  const take = async () => {
    const browser = await trial.firstVisit()
    await server.forgetRequests()
    const tab = await browser.visit(chatUrl(profile))
    const samples: Record<string, number> = {}
    let channel = 0
    for (const moment of moments) {
      const requests: number[] = []
      const locks: number[] = []
      for (; channel < SWITCHES[moment]; channel++) {
        await showChannel(tab, 'partitioned', messages, channel)
        await tab.page.evaluate(async () => (await chat).live('partitioned'))
        if (channel < SWITCHES[moment] - COUNTED_SWITCHES) continue
        await sleep(PAUSE_MS)
        requests.push((await server.waiting()).length)
        locks.push(await tab.page.evaluate(async () => (await navigator.locks.query()).held?.length ?? 0))
      }
      samples[`partition.${moment}.requests`] = Math.max(...requests)
      samples[`partition.${moment}.locks`] = Math.max(...locks)
      Object.assign(samples, await memorySamples(`partition.${moment}`, tab))
    }
    return samples
  }
  const metrics = moments.flatMap((moment) => [
    `partition.${moment}.requests` as const,
    `partition.${moment}.locks` as const,
    ...memoryMetrics(`partition.${moment}`),
  ])
  await trial.measure(metrics, take, LIMIT_MS)
  await trial.quit()
}

export async function partitionCosts(run: Run, backend: Backend): Promise<void> {
  const newProfile = (size: Profile['size']): Profile => ({
    size,
    messages: new Messages(CHANNELS[size]),
    trial: new Trial(run, 'tabstep', backend, `${size}-partitions`, ROWS),
  })
  const few = newProfile('few')
  const many = newProfile('many')
  for (const profile of [few, many]) {
    await profile.messages.seed(backend.server)
    await storeAllChannels(profile)
  }
  const starts = rounds(7)
  for (const round of starts) {
    for (const profile of inTurn([few, many], round)) await startOffline(profile, round === starts.at(-1))
  }
  // These two come last, since one adds a collection to the profile and the other empties it.
  if (many.trial.synced) await openStoredChannels(many)
  await switchChannels(many)
}

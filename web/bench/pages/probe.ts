// What every contender's page shares: the screen, the clock, and a record of what happened when.

export const params = new URLSearchParams(location.search)

/** The system's time in milliseconds, which tabs and the benchmark's process can compare. */
export const now = () => performance.timeOrigin + performance.now()

export type Issue = ReturnType<typeof newIssue>

export interface App {
  /** Asks the database on disk how many issues it has. */
  count(): Promise<number>
  /** Resolves once the server's copy has come back. */
  insert?(issue: Issue): Promise<unknown>
}

/** The screen at a moment: a line for each row, with its id and its title. */
interface Frame {
  at: number
  lines: string[]
  provisional: boolean
}

/** Which frames count. */
export interface FrameChoice {
  since: number
  mayBeProvisional: boolean
}

const TICK_MS = 5
const WRITTEN = 'Written in the page'

const list = document.body.appendChild(document.createElement('ol'))
const frames: Frame[] = []
const storedAt = new Map<string, number>()
const waiting = new Set<() => void>()
let wholeAt: number | undefined
let app: App | undefined
let failure: unknown

function wake(): void {
  for (const check of waiting) check()
}

function until<T>(read: () => T | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const check = () => {
      const value = read()
      if (value === undefined && failure === undefined) return
      waiting.delete(check)
      if (value === undefined) reject(failure)
      else resolve(value)
    }
    waiting.add(check)
    check()
  })
}

// The observer of long tasks can miss one, and a timer cannot.
let tick = now()
let longest = 0
function gap(): number {
  longest = Math.max(longest, now() - tick)
  tick = now()
  return longest
}
if (params.has('stalls')) setInterval(gap, TICK_MS)

export function newIssue() {
  const [id, time] = [crypto.randomUUID(), new Date().toISOString()]
  return {
    id,
    number: 0,
    title: `${WRITTEN} as ${id}`,
    description: 'The export has a header and no rows. '.repeat(4),
    status: 'open',
    priority: 2,
    team: 'web',
    assignee: null as string | null,
    labels: ['bug'],
    created_at: time,
    updated_at: time,
  }
}

/** Files an issue, and resolves when it is confirmed, with the time from `due` until it was shown. */
async function write(due: number): Promise<number> {
  if (!app?.insert) throw new Error('this contender cannot write')
  const issue = newIssue()
  const line = `${issue.id} ${issue.title}`
  const [{ at }] = await Promise.all([
    until(() => frames.find(({ at, lines }) => at >= due && lines.includes(line))),
    app.insert(issue),
  ])
  return at - due
}

/** Writes at a steady pace until synced rows show. A write that a stall delays counts from when it was due. */
async function writeWhileLoading(paceMs: number): Promise<number[]> {
  await until(() => app)
  const loaded = () => frames.find(({ lines }) => lines.some((line) => !line.includes(WRITTEN)))?.at
  const writes: Promise<number>[] = []
  for (let due = now(); writes.length === 0 || due < (loaded() ?? Infinity); due += paceMs) {
    await new Promise((resolve) => setTimeout(resolve, due - now()))
    writes.push(write(Math.min(due, now())))
  }
  return Promise.all(writes)
}

/** For the contender's page. */
export const record = {
  start(open: () => Promise<App>): void {
    open().then((opened) => {
      app = opened
      wake()
    }, record.fail)
  },
  fail(error: unknown): void {
    failure = error
    wake()
  },
  show(rows: readonly { id: string; title: string }[], provisional = false): void {
    const lines = rows.map(({ id, title }) => `${id} ${title}`)
    list.replaceChildren(
      ...lines.map((textContent) => Object.assign(document.createElement('li'), { textContent })),
    )
    frames.push({ at: now(), lines, provisional })
    wake()
  },
  /** The row with this title is on disk. */
  stored(title: string): void {
    if (!storedAt.has(title)) storedAt.set(title, now())
    wake()
  },
  /** The whole table is on disk. */
  whole(): void {
    wholeAt ??= now()
    wake()
  },
}

const busy = params.has('pace') ? writeWhileLoading(Number(params.get('pace'))) : undefined

/** For the benchmark. Its times were taken as things happened, so it may ask late. */
const answers = {
  shown(lines: string[], { since, mayBeProvisional }: FrameChoice): Promise<number> {
    const counts = (frame: Frame) => frame.at >= since && (mayBeProvisional || !frame.provisional)
    const same = (frame: Frame) =>
      frame.lines.length === lines.length && frame.lines.every((line, i) => line === lines[i])
    return until(() => frames.find((frame) => counts(frame) && same(frame))?.at)
  },
  /** Resolves once the screen has changed since a time, to whatever rows. */
  nextFrame: (since: number) => until(() => frames.find(({ at }) => at >= since)?.at),
  /** Drops the record of past screens, which would count as the page's memory. */
  forgetFrames(): void {
    frames.length = 0
  },
  stored: (title: string) => until(() => storedAt.get(title)),
  whole: () => until(() => wholeAt),
  count: async () => (await until(() => app)).count(),
  write: () => write(now()),
  writesWhileLoading: async () => (await busy) ?? [],
  stall: gap,
}

declare global {
  var probe: typeof answers
}
globalThis.probe = answers

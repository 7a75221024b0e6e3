import { collection, type ElectricOptions, electric, type Schema, type Watchable } from 'tabstep'
import { openTest, type TestOptions } from 'tabstep/testing'
import { onTestFinished } from 'vitest'

/** Opens a database that is closed with the test. */
export async function open<const S extends Schema>(options: TestOptions<S>) {
  const kit = await openTest(options)
  onTestFinished(kit.close)
  return kit
}

export const shape = (options: Omit<ElectricOptions, 'url'> = {}) =>
  electric({ url: '/v1/shape', ...options })

export function tasksFrom(options: Omit<ElectricOptions, 'url'> = {}) {
  return collection({
    key: 'id',
    columns: { id: 'int4', title: 'text', list: 'int4', votes: 'int2' },
    defaults: { list: 1, votes: 0 },
    search: ['title'],
    source: shape(options),
  })
}

export const THREE_TASKS = [
  { id: 1, title: 'wash up', list: 1 },
  { id: 2, title: 'buy milk', list: 1 },
  { id: 3, title: 'buy stamps', list: 2 },
]

/** Subscribes, so that `current` follows. */
export function watch<W extends Pick<Watchable<unknown>, 'subscribe'>>(live: W): W {
  live.subscribe(() => {})
  return live
}

export const ids = <K>(rows: readonly { id: K }[]) => rows.map(({ id }) => id)

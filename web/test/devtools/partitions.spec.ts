import { chat, expect, inChannel, load, message, messagesOf, seed, test } from '../partitions/fixture.js'
import { Panel } from './panel.js'

test('it lists partitions, with their state, size and age', async ({ server, open }) => {
  await seed(server, [...messagesOf(1, 2, 3), message(204, { body: 'long '.repeat(4000) })])
  const [other, tab] = [await open(chat()), await open(chat())]
  const panel = await Panel.open(tab)
  await expect(panel.rows).toContainText('no partition in use')
  await panel.go('Partitions')
  await expect(panel.pane).toHaveText('No partition is stored or in use.')

  await load(tab, 1)
  await (await other.watch(inChannel(3))).shows(messagesOf(3))
  await server.fault('messages', 'status', { status: 403, offset: '-1', skip: 1 })
  await load(tab, 2)
  for (const channel of [2, 4]) await tab.watch(inChannel(channel))
  await expect(panel.rows.getByRole('cell')).toHaveText([
    ...['messages', 'channel_id = 2', 'live', '4 rows', '21 kB', 'Now'],
    ...['messages', 'channel_id = 3', 'used by another tab', '3 rows', '1 kB', 'Now'],
    ...['messages', 'channel_id = 4', /^stopped.*403/, 'Nothing yet', '', 'Now'],
    ...['messages', 'channel_id = 1', 'stored', '3 rows', '1 kB', /^\d+ seconds? ago$/],
  ])

  await tab.run((options) => items.evict(options as never), inChannel(1))
  await expect(panel.rows).toHaveCount(3)
})

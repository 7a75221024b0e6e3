import { readFileSync } from 'node:fs'
import { expect } from '@playwright/test'
import { startChat } from '../../examples/chat/server/start.mjs'
import {
  attach,
  bodies,
  channelLink,
  createChannel,
  duplicate,
  expectStatus,
  message,
  openChannel,
  press,
  send,
  test,
  workspace,
} from './fixture.js'

const LONG = { tag: '@long' }
const BYTES = Buffer.from(Array.from({ length: 300_000 }, (_, i) => i % 251))

test('a message that is written offline shows in both tabs, and reaches Postgres once', async ({
  chat,
  signIn,
}) => {
  const first = await signIn('Ann')
  await expect(first.getByRole('heading', { level: 2 })).toHaveText(['Bakery'])
  await openChannel(first, 'general')
  const second = await duplicate(first)
  await expect(message(second, 'early shift')).toContainText('Ben Sample')
  await expect(channelLink(first, 'general')).toHaveText('# general')
  await expectStatus(second, 'Online')

  await first.context().setOffline(true)
  await send(second, 'Written offline')
  await expect(message(first, 'Written offline')).toContainText('Sending…')

  await first.context().setOffline(false)
  await expect(message(first, 'Written offline')).not.toContainText('Sending…')
  const { rows } = await chat.pool.query(
    `SELECT author_id, number FROM messages WHERE body = 'Written offline'`,
  )
  expect(rows).toEqual([{ author_id: 'ann', number: 4 }])
})

test(
  'two users share messages, reactions, threads, claps, the topic and unread counts',
  LONG,
  async ({ signIn }) => {
    const ann = await signIn('Ann')
    const ben = await signIn('Ben')
    await expect(ben.getByRole('heading', { level: 2 })).toHaveText(['Bakery', 'Garden club'])
    await openChannel(ann, 'recipes')
    await expect(ann.getByText('No messages yet.')).toBeVisible()
    await send(ann, 'Rye needs <b>time</b>')
    await send(ann, 'And salt')
    const bensOther = await duplicate(ben)
    await expect(channelLink(bensOther, 'recipes')).toHaveText('# recipes 2')

    await openChannel(ben, 'recipes')
    await expect(bodies(ben)).toHaveText(['Rye needs <b>time</b>', 'And salt'])
    await expect(channelLink(bensOther, 'recipes')).toHaveText('# recipes')

    await press(message(ben, 'salt'), '👍')
    await press(message(ann, 'salt'), '👍')
    await expect(message(ann, 'salt')).toContainText('👍 2')
    await press(message(ben, 'salt'), '👍')
    await expect(message(ann, 'salt')).toContainText('👍 1')

    await message(ben, 'salt').getByRole('link', { name: 'Reply' }).click()
    await send(ben.getByRole('complementary'), 'How much?')
    await message(ann, 'salt').getByRole('link', { name: '1 reply' }).click()
    await expect(ann.getByRole('complementary').locator('.body')).toHaveText(['And salt', 'How much?'])
    await expect(bodies(ann)).toHaveCount(2)

    await ben.context().setOffline(true)
    for (const page of [ben, ann, ben, ann, ben]) await press(message(page, 'Rye'), '👏')
    await ben.getByLabel('Topic').pressSequentially('Bread, mostly')
    await expect(message(ben, 'Rye')).toContainText('👏 3')
    await expectStatus(bensOther, 'Offline · 4 unsent')
    await ben.context().setOffline(false)
    for (const page of [ann, ben]) {
      await expect(message(page, 'Rye')).toContainText('👏 5')
      await expect(page.getByLabel('Topic')).toHaveValue('Bread, mostly')
    }
  },
)

test(
  'a jump into history shows the messages around a date, and pages from there',
  LONG,
  async ({ signIn }) => {
    const page = await signIn('Ann')
    const orders = (first: number, count: number) =>
      Array.from({ length: count }, (_, i) => new RegExp(`^Order ${first + i}:`))
    await expect(channelLink(page, 'orders')).toHaveText('# orders 3')

    // Order 100 is of this very moment.
    await page.goto(`${page.url()}#channel=2&at=2025-01-26T00:00:00Z`)
    await expect(bodies(page)).toHaveText(orders(70, 60))
    await expect(message(page, 'Order 100:')).toBeInViewport()
    await page.getByRole('link', { name: 'Older messages' }).click()
    await expect(bodies(page)).toHaveText(orders(40, 60))
    await page.getByRole('link', { name: 'Newer messages' }).click()
    await expect(bodies(page)).toHaveText(orders(69, 60))
    await page.getByLabel('Jump to').fill('2024-06-01')
    await expect(bodies(page)).toHaveText(orders(1, 30))
    await expect(channelLink(page, 'orders')).toHaveText('# orders 3')

    await page.getByRole('link', { name: 'Back to the latest messages' }).click()
    await expect(message(page, 'Order 1000:')).toBeInViewport()
    await expect(channelLink(page, 'orders')).toHaveText('# orders')
    await press(page, 'Show older messages')
    await expect(bodies(page)).toHaveText(orders(941, 60))
  },
)

test(
  'a channel that is made offline gets its serial key, with all that was put in it',
  LONG,
  async ({ chat, signIn }) => {
    const page = await signIn('Ann')
    await openChannel(page, 'recipes')
    const other = await duplicate(page)
    await expectStatus(other, 'Online')
    await page.context().setOffline(true)
    await createChannel(page, 'cakes')
    await expect(page).toHaveURL(/#channel=-\d+$/)
    await attach(page, 'sponge.bin', BYTES)
    await send(page, 'First cake')
    await press(message(page, 'First cake'), '😄')
    await page.getByLabel('Message #cakes').fill('Half typed')
    await openChannel(other, 'cakes')
    await expect(bodies(other)).toHaveText(['First cake'])

    await page.context().setOffline(false)
    for (const tab of [page, other]) {
      await expect(tab).toHaveURL(/#channel=5$/)
      await expect(message(tab, 'First cake')).toContainText('sponge.bin 293 KB')
      await expect(message(tab, 'First cake')).toContainText('😄 1')
      await expectStatus(tab, 'Online')
    }
    await expect(page.getByLabel('Message #cakes')).toHaveValue('Half typed')
    const { rows } = await chat.pool.query('SELECT emoji FROM reactions WHERE channel_id = 5')
    expect(rows).toEqual([{ emoji: '😄' }])
  },
)

test(
  'a rejected channel takes its message and file with it, and the user is told',
  LONG,
  async ({ signIn }) => {
    const page = await signIn('Ann')
    await openChannel(page, 'recipes')
    await page.context().setOffline(true)
    await createChannel(page, 'general')
    await attach(page, 'lost.bin', BYTES)
    await send(page, 'Into the void')

    await page.context().setOffline(false)
    await expect(page.getByRole('alert')).toHaveText([
      /The channel #general was not saved. There is already a channel of that name./,
      /Your message “Into the void” was not saved./,
    ])
    await expect(page.getByText('There is no such channel')).toBeVisible()
    await expectStatus(page, 'Online')
  },
)

test('a file waits offline, outlives its tab, and holds up no other write', LONG, async ({ signIn }) => {
  const ann = await signIn('Ann')
  const ben = await signIn('Ben')
  for (const page of [ann, ben]) await openChannel(page, 'recipes')
  const browser = ann.context()
  await browser.route('**/api/files/*', (route) => route.abort())
  await browser.setOffline(true)
  await attach(ann, 'rye.bin', BYTES)
  await send(ann, 'With a file')
  await send(ann, 'After the file')
  await expectStatus(ann, 'Offline · 3 unsent')

  await browser.setOffline(false)
  await expect(bodies(ben)).toHaveText(['With a file', 'After the file'])
  await expect(ben.getByRole('button', { name: 'rye.bin Not uploaded yet' })).toBeDisabled()
  await expectStatus(ann, 'Online · 1 unsent')

  const address = ann.url()
  await ann.close()
  await browser.unrouteAll()
  const later = await browser.newPage()
  await later.goto(address)
  const [download] = await Promise.all([ben.waitForEvent('download'), press(ben, 'rye.bin 293 KB')])
  expect(readFileSync(await download.path()).equals(BYTES)).toBe(true)
  await expectStatus(later, 'Online')
})

test(
  'a removed member loses the workspace, also its closed channels and an unsent message',
  LONG,
  async ({ chat, signIn }) => {
    const ann = await signIn('Ann')
    const ben = await signIn('Ben')
    await openChannel(ben, 'general')
    await expect(message(ben, 'new oven')).toBeVisible()
    await openChannel(ben, 'recipes')
    await expect(channelLink(ben, 'general')).toHaveText('# general')
    await expectStatus(ben, 'Online')
    await ben.context().setOffline(true)
    await send(ben, 'Too late')

    await workspace(ann).getByText('Members').click()
    await press(ann, 'Remove Ben Sample')
    await expect(workspace(ann).getByText('Members (2)')).toBeVisible()
    await expectStatus(ann, 'Online')
    await ben.context().setOffline(false)
    await expect(ben.getByRole('heading', { level: 2 })).toHaveText(['Garden club'])
    await expect(ben.getByText('There is no such channel')).toBeVisible()
    await expect(ben.getByRole('alert')).toContainText('“Too late” was not saved. You are not a member')

    // Let in again, but with no way to fetch messages, he can see only those that his browser has kept.
    await ben.context().route('**/shapes/messages*', (route) => route.abort())
    await chat.pool.query(`INSERT INTO memberships VALUES ('bakery', 'ben', 'member')`)
    await openChannel(ben, 'general')
    await expect(ben.getByText('These messages will load when you are online.')).toBeVisible()
  },
)

test(
  'logout asks before it loses a write or a file, and ends the session in every tab',
  LONG,
  async ({ chat, signIn }) => {
    const page = await signIn('Ann')
    await openChannel(page, 'recipes')
    const other = await duplicate(page)
    const browser = page.context()
    async function logOut(answer: 'accept' | 'dismiss') {
      const answered = page.waitForEvent('dialog').then((dialog) => dialog[answer]())
      await Promise.all([answered, press(page, 'Log out')])
    }

    await browser.route('**/api/writes', (route) => route.abort())
    await send(page, 'Kept')
    await logOut('dismiss')
    await browser.unrouteAll()
    await expectStatus(other, 'Online')

    await browser.route('**/api/files/*', (route) => route.abort())
    await attach(page, 'lost.bin', BYTES)
    await send(page, 'Its file is given up')
    await expect(message(page, 'given up')).not.toContainText('Sending…')
    await expectStatus(page, 'Online · 1 unsent')
    await logOut('accept')
    await expect(other.getByRole('heading', { name: 'Sample sign-in' })).toBeVisible()
    await browser.unrouteAll()

    await press(other, 'Dev Sample')
    await expect(page.getByRole('heading', { level: 2 })).toHaveText(['Garden club'])
    await press(page, 'Log out')
    await press(page, 'Ann Sample')
    await openChannel(page, 'recipes')
    await expect(bodies(page)).toHaveText(['Kept', 'Its file is given up'])
    await expectStatus(page, 'Online')
    expect((await chat.pool.query('SELECT FROM files')).rowCount).toBe(0)
  },
)

test(
  'after a restart with new sample data, the user signs in again and sees only that',
  LONG,
  async ({ chat, site, signIn }) => {
    const page = await signIn('Ann')
    await openChannel(page, 'general')
    await send(page, 'Before the restart')
    await expect(message(page, 'Before the restart')).not.toContainText('Sending…')
    await chat.stop()
    await send(page, 'During the restart')

    const restarted = await startChat({ site, port: Number(new URL(chat.url).port) })
    try {
      await press(page, 'Sign in again')
      await press(page, 'Ann Sample')
      await expect(bodies(page)).toHaveText([/new oven/, /rye/, /early shift/, 'During the restart'])
      await expect(message(page, 'During the restart')).not.toContainText('Sending…')
      await expectStatus(page, 'Online')
    } finally {
      await restarted.stop()
    }
  },
)

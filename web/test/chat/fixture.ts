// The chat example with all its servers, browsers for its users, and the steps that its tests have in common.

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test as base, expect, type Locator, type Page } from '@playwright/test'
import { startChat } from '../../examples/chat/server/start.mjs'
import { Profile } from '../fixture/browser.js'
import { REPOSITORY } from '../fixture/project.js'
import { buildWithVite } from '../fixture/vite.js'

export type Chat = Awaited<ReturnType<typeof startChat>>

interface Fixtures {
  /** Newly started, with only the sample rows. */
  chat: Chat
  /** Starts a browser of its own for a sample user, and returns its first tab. */
  signIn(name: string): Promise<Page>
}

export const test = base.extend<Fixtures, { site: string }>({
  site: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const site = mkdtempSync(join(tmpdir(), 'tabstep-chat-'))
      await buildWithVite(site, { root: join(REPOSITORY, 'web/examples/chat') })
      await use(site)
      rmSync(site, { recursive: true })
    },
    { scope: 'worker' },
  ],
  chat: async ({ site }, use) => {
    const chat = await startChat({ site, port: 0 })
    await use(chat)
    await chat.stop()
  },
  signIn: async ({ chat, launchOptions, headless }, use) => {
    const folder = mkdtempSync(join(tmpdir(), 'tabstep-chat-profiles-'))
    const profiles: Profile[] = []
    await use(async (name) => {
      const options = { ...launchOptions, headless }
      const profile = new Profile(join(folder, `${profiles.length}`), options)
      profiles.push(profile)
      const { page } = await profile.visit(chat.url)
      await press(page, `${name} Sample`)
      return page
    })
    for (const profile of profiles) await profile.quit()
    rmSync(folder, { recursive: true })
    const errors = profiles.flatMap((profile) => profile.errors)
    expect(errors, 'uncaught errors in the browsers').toEqual([])
  },
})

export const press = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole('button', { name }).click()

export const workspace = (page: Page, name = 'Bakery') => page.getByRole('region', { name })
export const channelLink = (page: Page, name: string) => workspace(page).getByRole('link', { name })
export const message = (within: Page | Locator, text: string) =>
  within.getByRole('article').filter({ hasText: text })
export const bodies = (page: Page) => page.getByRole('main').locator('.body')
export const expectStatus = (page: Page, text: string) => expect(page.getByRole('status')).toHaveText(text)

export async function openChannel(page: Page, name: string): Promise<void> {
  await channelLink(page, name).click()
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`# ${name}`)
}

/** Opens another tab of the same browser, at the same address. */
export async function duplicate(page: Page): Promise<Page> {
  const tab = await page.context().newPage()
  await tab.goto(page.url())
  return tab
}

export async function send(pane: Page | Locator, text: string): Promise<void> {
  await pane.getByRole('textbox', { name: /^(Message|Reply)/ }).fill(text)
  await press(pane, 'Send')
  await expect(message(pane, text)).toBeVisible()
}

export const attach = (page: Page, name: string, buffer: Buffer) =>
  page.getByLabel('Attach').setInputFiles({ name, buffer, mimeType: 'application/octet-stream' })

export async function createChannel(page: Page, name: string): Promise<void> {
  const field = workspace(page).getByLabel('New channel')
  await field.fill(name)
  await field.press('Enter')
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`# ${name}`)
}

import { expect, test } from '../fixture/index.js'
import { Panel } from './panel.js'

/** Styles of `html` and `body`. */
const LAYOUTS = [
  { html: '', body: '' },
  { html: 'height: 100%', body: 'height: 100%' },
  { html: '', body: 'display: flex' },
  { html: '', body: 'display: grid; grid-template-columns: 1fr 1fr 1fr' },
]

test('the page can scroll clear of the open inspector, and is as it was afterwards', async ({
  open,
  table,
}) => {
  await table.create([])
  const tab = await open()
  const { page } = tab
  await page.evaluate(() => {
    const main = document.createElement('main')
    main.innerHTML = '<div style="height: 2000px"></div><button>Last</button>'
    document.body.append(main)
  })
  const panel = await Panel.add(tab)
  const pageHeight = () => page.evaluate(() => document.documentElement.scrollHeight)
  const inspector = page.getByRole('region', { name: 'tabstep inspector' })
  const last = page.getByRole('button', { name: 'Last' })

  for (const layout of LAYOUTS) {
    await page.evaluate(({ html, body }) => {
      document.documentElement.style.cssText = html
      document.body.style.cssText = body
      scrollTo(0, 0)
    }, layout)
    const heightBefore = await pageHeight()
    await panel.launcher.click()
    const top = await inspector.evaluate((element) => element.getBoundingClientRect().top)
    const bottom = await last.evaluate((button) => {
      button.scrollIntoView({ block: 'nearest' })
      return button.getBoundingClientRect().bottom
    })
    expect(Math.floor(bottom), JSON.stringify(layout)).toBeLessThanOrEqual(top)

    await inspector.getByRole('button', { name: 'Close' }).click()
    expect(await pageHeight()).toBe(heightBefore)
  }
})

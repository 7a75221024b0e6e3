import type { Locator } from '@playwright/test'
import type { Tab } from '../fixture/tab.js'

/** The inspector in one tab, as a person uses it. */
export class Panel {
  readonly launcher: Locator
  readonly pane: Locator
  /** The rows of the pane's table, without its headings. */
  readonly rows: Locator

  private constructor(readonly tab: Tab) {
    this.launcher = tab.page.getByRole('button', { name: 'Open the tabstep inspector' })
    this.pane = tab.page.getByRole('tabpanel')
    this.rows = this.pane.locator('tbody tr')
  }

  static async add(tab: Tab): Promise<Panel> {
    await tab.run(async () => void (await devtools()).inspect(db))
    return new Panel(tab)
  }

  static async open(tab: Tab): Promise<Panel> {
    const panel = await Panel.add(tab)
    await panel.launcher.click()
    return panel
  }

  go(name: string): Promise<void> {
    return this.tab.page.getByRole('tab', { name }).click()
  }

  async sql(text: string): Promise<void> {
    const input = this.pane.getByRole('textbox')
    await input.fill(text)
    await input.press('Control+Enter')
  }
}

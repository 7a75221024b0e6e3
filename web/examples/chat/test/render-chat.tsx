// Renders the whole app as Ann, on a real database in Node whose server the test controls.

import { act, cleanup, render } from '@testing-library/react'
import { openTest } from 'tabstep/testing'
import { onTestFinished } from 'vitest'
import { App } from '../src/app.js'
import { declareCollections } from '../src/collections.js'
import { ChatProvider } from '../src/context.js'
import { linkTo, type Route } from '../src/route.js'

export const GENERAL = 1
export const ORDERS = 2
export const HELLO = '00000000-0000-4000-8000-000000000001'

const ANN = { user: 'ann', name: 'Ann Sample', token: 'not checked' }

export async function renderChat(route: Route) {
  const kit = await openTest({
    collections: declareCollections({}),
    seed: {
      users: [
        { id: 'ann', name: 'Ann Sample' },
        { id: 'ben', name: 'Ben Sample' },
      ],
      workspaces: [{ id: 'bakery', name: 'Bakery' }],
      memberships: [
        { workspace_id: 'bakery', user_id: 'ann', role: 'member' },
        { workspace_id: 'bakery', user_id: 'ben', role: 'admin' },
      ],
      channels: [
        { id: GENERAL, workspace_id: 'bakery', name: 'general', message_count: 1 },
        { id: ORDERS, workspace_id: 'bakery', name: 'orders', message_count: 100 },
      ],
      read_marks: [{ channel_id: ORDERS, user_id: 'ann', number: 97 }],
      messages: [
        { id: HELLO, channel_id: GENERAL, author_id: 'ben', body: 'Hello', number: 1 },
        // Order n is of the nth day of 2025.
        ...Array.from({ length: 100 }, (_, i) => ({
          channel_id: ORDERS,
          author_id: 'ben',
          body: `Order ${i + 1}`,
          number: i + 1,
          sent_at: new Date(Date.UTC(2025, 0, i + 1)),
        })),
      ],
    },
  })
  onTestFinished(async () => {
    cleanup()
    await kit.close()
  })

  // jsdom lays nothing out, and lacks this method.
  Element.prototype.scrollIntoView = () => {}
  location.hash = linkTo(route)
  render(
    <ChatProvider db={kit.db} session={ANN}>
      <App />
    </ChatProvider>,
  )
  await act(kit.settled)
  return kit
}

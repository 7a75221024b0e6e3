// The worker that every tab runs. It gives runtime.wasm its channels, and drives the tab and its previewer.

import type { HttpRequest } from '../bridge/protocol.js'
import type { Start } from '../bridge/worker-messages.js'
import { Channels } from './channels.js'
import { setSlotPort } from './connections.js'
import { type Core, CoreDriver } from './core-driver.js'
import { EarlyRequests } from './early-requests.js'
import { startModule } from './go-module.js'
import { sendRequest } from './http.js'

/** What wasm/runtime offers. */
type RuntimeModule = Core & { receive(data: Uint8Array): void } & {
  [Name in keyof Core as `preview.${Name}`]: Core[Name]
}

// The first message starts the worker. All later ones are batches of commands.
self.onmessage = async ({ data: { wasm, scope, id, slots, previews } }: MessageEvent<Start>) => {
  if (slots) setSlotPort(slots)
  const tab = new CoreDriver((events) => postMessage(events), sendRequest)
  const earlyRequests = new EarlyRequests()
  const previewer = new CoreDriver((events) => previews?.postMessage(events), earlyRequests.send)
  self.onmessage = ({ data }) => tab.command(data)
  if (previews) {
    previews.onmessage = ({ data }: MessageEvent<string | HttpRequest>) => {
      if (typeof data === 'string') previewer.command(data)
      else earlyRequests.start(data)
    }
  }

  const channels = new Channels(scope)
  const host = { ...tab.host, preview: previewer.host, tab: id, post: channels.post }
  const { module } = await startModule<RuntimeModule>(wasm, host)
  const receive = (data: Uint8Array) => {
    tab.onMessage()
    module.receive(data)
  }
  channels.listen('all', receive)
  channels.listen(id, receive)
  tab.start(module)
  previewer.start({
    command: module['preview.command'],
    tick: module['preview.tick'],
    idle: module['preview.idle'],
    fetched: module['preview.fetched'],
  })
}

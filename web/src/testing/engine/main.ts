// The engine: a child process that runs the tests' WebAssembly. It has globals and a clock of its own, so
// neither jsdom nor fake timers reach Go. Unlike a thread, it also has V8's flags to itself.

import type { Envelope, FromEngine, ToEngine } from '../messages.js'
import { SiteHost } from './site-host.js'

const sites = new Map<number, SiteHost>()

// Go writes the details of a crash there, and a test's standard output may be its report.
console.log = console.error

process.on('message', ({ site, message }: Envelope<ToEngine>) => {
  if (message.type === 'close') {
    sites.get(site)?.stop()
    sites.delete(site)
    return
  }
  // A failure to send means that the tests' process has ended.
  const post = (message: FromEngine) =>
    process.send?.({ site, message } satisfies Envelope<FromEngine>, () => {})
  const host = sites.get(site) ?? new SiteHost(post)
  sites.set(site, host)
  host.onMessage(message)
})

process.on('disconnect', () => process.exit())

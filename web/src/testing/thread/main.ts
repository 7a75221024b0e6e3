// The thread that runs the WebAssembly of all the tests in a process. It has globals and a clock of its own,
// so neither jsdom nor fake timers reach Go.

import { type MessagePort, parentPort } from 'node:worker_threads'
import { SiteHost } from './site-host.js'

parentPort?.on('message', (port: MessagePort) => new SiteHost(port))
parentPort?.postMessage('running')

// Serves the chat until it is interrupted: node main.mjs SITE PORT. `make chat` runs this.

import { startChat } from './start.mjs'

const [site = '', port] = process.argv.slice(2)

// Listening from the start lets an early Ctrl-C remove the Postgres cluster too.
const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve)
})

try {
  const chat = await startChat({ site, port: Number(port) })
  console.log(`The chat is at ${chat.url}. Ctrl-C stops it, and deletes its data.`)
  await interrupted
  await chat.stop()
} catch (error) {
  console.error(`The chat cannot run: ${error instanceof Error ? error.message : error}`)
  process.exitCode = 1
}

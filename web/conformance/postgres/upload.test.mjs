// One suite for every server that takes uploads. Run under `node web/scripts/postgres.mjs run`.
//
// Each file of receiver/cases exports its cases in groups, by the servers that they apply to:
//
//   anyServer       the example handlers of version 1, the libraries, and tabstep-dev
//   anyHandler      the examples and the libraries, which have users and a list of tables
//   version2Server  the libraries and tabstep-dev
//   libraries       tabstep/server and server/upload
//   examples        the handlers in web/examples/upload
import { test } from 'node:test'
import * as actions from '../receiver/cases/actions.mjs'
import * as batches from '../receiver/cases/batches.mjs'
import * as changes from '../receiver/cases/changes.mjs'
import * as conditions from '../receiver/cases/conditions.mjs'
import * as keys from '../receiver/cases/keys.mjs'
import * as malformed from '../receiver/cases/malformed.mjs'
import * as version1 from '../receiver/cases/version1.mjs'
import { commands } from '../receiver/compile.mjs'
import { startDevServer, startHandler } from '../receiver/fixture.mjs'

const topics = [version1, changes, conditions, keys, actions, batches, malformed]

async function runCases(t, receiver, groups) {
  const cases = topics.flatMap((topic) => groups.flatMap((group) => Object.entries(topic[group] ?? {})))
  for (const [name, run] of cases) {
    await receiver.reset()
    await t.test(name, (t) => run(receiver, t))
  }
}

for (const [language, command] of Object.entries(commands)) {
  test(`the ${language} example handler`, async (t) => {
    const receiver = await startHandler(t, command(), 'example')
    await runCases(t, receiver, ['anyServer', 'anyHandler', 'examples'])
  })

  test(`the ${language} library`, async (t) => {
    const receiver = await startHandler(t, command(), 'library')
    await runCases(t, receiver, ['anyServer', 'anyHandler', 'version2Server', 'libraries'])
  })
}

test('the development server', async (t) => {
  await runCases(t, await startDevServer(t), ['anyServer', 'version2Server'])
})

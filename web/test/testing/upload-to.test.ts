import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { snakeCase, type UploadBody, uploadTo, WriteRejected } from 'tabstep'
import { expect, onTestFinished, test } from 'vitest'

/** Starts a server that gives this answer to every request. */
async function answering(status: number, answer: unknown) {
  const requests: { method: unknown; headers: IncomingHttpHeaders; body: unknown }[] = []
  const server = createServer(async (request, response) => {
    requests.push({ method: request.method, headers: request.headers, body: await json(request) })
    response.writeHead(status).end(typeof answer === 'string' ? answer : JSON.stringify(answer))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/writes`, requests }
}

const { signal } = new AbortController()
const write = (id: string): UploadBody => ({ v: 1, id, meta: null, ops: [] })

test('it posts a batch with fresh headers, and gives each outcome', async () => {
  const { url, requests } = await answering(200, [{ txid: 7 }, { rejected: 'not yours' }])
  const tokens = ['first', 'second']
  const send = uploadTo(url, { headers: async () => ({ authorization: `${tokens.shift()}` }) })

  const outcomes = await send([write('a'), write('b')], { signal })
  await send([write('a'), write('b')], { signal })
  expect(outcomes).toEqual([{ txid: 7 }, new WriteRejected('not yours')])
  expect(requests[0]).toMatchObject({ method: 'POST', body: [write('a'), write('b')] })
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['first', 'second'])
})

test.each([
  [401, 'sign in first', '/writes answered 401: sign in first'],
  [422, 'this is not a write of version 1', '/writes answered 422: this is not a write of version 1'],
  [200, '<html>Sign in</html>', 'must answer with a list of outcomes in JSON, not with: <html>Sign in'],
  [200, { txid: 7 }, 'must answer with a list of outcomes in JSON'],
  [200, [null], 'must answer with a list of outcomes in JSON'],
  [200, [{ rejected: null }], 'must answer with a list of outcomes in JSON'],
])('an answer of %i with %j neither accepts a write nor rejects it', async (status, answer, message) => {
  const { url } = await answering(status, answer)
  const error = await uploadTo(`${url}?token=hush`)([write('a')], { signal }).catch((error) => error)
  expect(error.message).toContain(message)
  expect(error).not.toBeInstanceOf(WriteRejected)
})

test('an aborted upload sends nothing', async () => {
  const { url, requests } = await answering(200, [{ txid: 7 }])
  const aborted = AbortSignal.abort(new Error('too late'))
  await expect(uploadTo(url)([write('a')], { signal: aborted })).rejects.toThrow('too late')
  expect(requests).toEqual([])
})

test("columnNames sends Postgres's names, and gives keys back under the app's", async () => {
  const keys = [{ collection: 'taskLists', from: { list_id: -1 }, to: { list_id: 31 } }]
  const { url, requests } = await answering(200, [{ txid: 7, keys }])
  const body: UploadBody = {
    ...write('a'),
    v: 2,
    meta: { madeAt: 1 },
    ops: [
      { collection: 'taskLists', op: 'insert', key: { listId: -1 }, values: { darkLook: { isOn: true } } },
      {
        collection: 'tasks',
        op: 'update',
        key: { taskId: 1 },
        values: { inList: -1 },
        changes: { upVotes: { increment: 1 } },
        expect: { isDone: false },
        refs: { inList: { collection: 'taskLists', column: 'listId' } },
      },
    ],
  }
  const asked = new Set<string>()
  const columnNames = (column: string, collection: string) => {
    asked.add(`${collection}.${column}`)
    return snakeCase(column)
  }

  const outcomes = await uploadTo(url, { columnNames })([body], { signal })
  expect(requests[0]?.body).toEqual([
    {
      ...body,
      ops: [
        {
          collection: 'taskLists',
          op: 'insert',
          key: { list_id: -1 },
          values: { dark_look: { isOn: true } },
        },
        {
          collection: 'tasks',
          op: 'update',
          key: { task_id: 1 },
          values: { in_list: -1 },
          changes: { up_votes: { increment: 1 } },
          expect: { is_done: false },
          refs: { in_list: { collection: 'taskLists', column: 'list_id' } },
        },
      ],
    },
  ])
  expect(outcomes).toEqual([
    { txid: 7, keys: [{ collection: 'taskLists', from: { listId: -1 }, to: { listId: 31 } }] },
  ])
  expect(asked).not.toContain('tasks.listId')
})

test('columnNames may list the names that differ, by collection', async () => {
  const { url, requests } = await answering(200, [{ txid: 7 }])
  const op = { op: 'update' as const, key: { id: 1 }, values: { dueAt: null, constructor: 2 } }
  const ops = ['tasks', 'notes'].map((collection) => ({ ...op, collection }))

  await uploadTo(url, { columnNames: { tasks: { dueAt: 'due' } } })([{ ...write('a'), ops }], { signal })
  const renamed = { ...ops[0], values: { due: null, constructor: 2 } }
  expect(requests[0]?.body).toEqual([{ ...write('a'), ops: [renamed, ops[1]] }])
})

test('a mistake is refused by name, and sends nothing', async () => {
  const { url, requests } = await answering(200, [{ txid: 7 }])
  expect(() => uploadTo({ url } as never)).toThrow('uploadTo() needs a url')
  expect(() => uploadTo(url, { header: {} } as never)).toThrow('did you mean "headers"')
  expect(() => uploadTo(url, { headers: { token: undefined as never } })).toThrow('uploadTo() takes headers')
  expect(() => uploadTo(url, { columnNames: { dueAt: 'due_at' } as never })).toThrow(
    'takes columnNames as a function',
  )
  await expect(uploadTo(url)(write('a') as never, { signal })).rejects.toThrow(
    'as uploadBatch, not as upload',
  )

  const ops = [{ collection: 'tasks', op: 'update' as const, key: { id: 1 }, values: { a: 1, b: 2 } }]
  const sendWith = (columnNames: () => string) =>
    uploadTo(url, { columnNames })([{ ...write('a'), ops }], { signal })
  await expect(sendWith(() => 'same')).rejects.toThrow('maps two columns of tasks to one name')
  await expect(sendWith(() => undefined as never)).rejects.toThrow('needs a name for tasks.id, not undefined')
  expect(requests).toEqual([])
})

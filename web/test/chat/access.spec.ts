// What the chat's server lets each sample user read and write, whatever the page would send.

import { randomUUID } from 'node:crypto'
import { expect } from '@playwright/test'
import { MAX_FILE_BYTES } from '../../examples/chat/limits.mjs'
import { type Chat, test } from './fixture.js'

const BAKERY = 1
const GARDEN = 4

async function clientOf({ url }: Chat, name: string) {
  const sessions: { user: string; token: string }[] = await (await fetch(`${url}/api/sample-sessions`)).json()
  const token = sessions.find(({ user }) => user === name)?.token
  const ask = (path: string, init?: RequestInit) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${token}` } })
  const write = (op: string, collection: string, key: object, values: object, more?: object) => {
    const body = { v: 2, id: randomUUID(), meta: null, ops: [{ op, collection, key, values, ...more }] }
    return ask('/api/writes', { method: 'POST', body: JSON.stringify(body) })
  }
  const post = (values: object, id = randomUUID()) =>
    write('insert', 'messages', { id }, { id, channel_id: BAKERY, author_id: name, body: 'Hi', ...values })
  return { ask, write, post }
}

async function firstMessage({ pool }: Chat, channel: number): Promise<string> {
  const { rows } = await pool.query('SELECT id FROM messages WHERE channel_id = $1 AND number = 1', [channel])
  return rows[0].id
}

test('a member reads and writes only in their own workspaces, and only as themselves', async ({ chat }) => {
  const cat = await clientOf(chat, 'cat')
  const ours = await firstMessage(chat, BAKERY)
  const theirs = await firstMessage(chat, GARDEN)
  const reaction = (message_id: string, user_id: string) => ({ message_id, user_id, emoji: '👍' })
  const claps = (increment: number) => ({ changes: { claps: { increment } } })

  const refusals: Record<string, Promise<Response>[]> = {
    'not a member': [
      cat.post({ channel_id: GARDEN }),
      cat.write('insert', 'channels', { id: -1 }, { workspace_id: 'garden', name: 'mine' }),
      cat.write('update', 'channels', { id: GARDEN }, { topic: 'Mine' }),
      cat.write('update', 'messages', { id: theirs }, {}, claps(1)),
      cat.write('upsert', 'reactions', reaction(theirs, 'cat'), { channel_id: GARDEN }),
      cat.write('upsert', 'read_marks', { channel_id: GARDEN, user_id: 'cat' }, { number: 1 }),
      cat.write('delete', 'memberships', { workspace_id: 'garden', user_id: 'ben' }, {}),
    ],
    'as another user': [
      cat.post({ author_id: 'ann' }),
      cat.write('upsert', 'reactions', reaction(ours, 'ann'), { channel_id: BAKERY }),
      cat.write('delete', 'reactions', reaction(ours, 'ben'), {}),
      cat.write('upsert', 'read_marks', { channel_id: BAKERY, user_id: 'ann' }, { number: 3 }),
    ],
    'foreign key': [
      cat.post({ parent_id: theirs }),
      cat.write('upsert', 'reactions', reaction(theirs, 'cat'), { channel_id: BAKERY }),
    ],
    'Only the': [
      cat.write('update', 'channels', { id: BAKERY }, { workspace_id: 'garden' }),
      cat.write('update', 'messages', { id: ours }, { body: 'Forged' }, claps(1)),
    ],
    'Nobody may': [
      cat.write(
        'insert',
        'memberships',
        { workspace_id: 'garden', user_id: 'cat' },
        { user_id: 'cat', workspace_id: 'garden' },
      ),
      cat.write('upsert', 'messages', { id: ours }, { channel_id: BAKERY, author_id: 'cat', body: 'Mine' }),
      cat.write('delete', 'messages', { id: ours }, {}),
    ],
    'Only an admin': [cat.write('delete', 'memberships', { workspace_id: 'bakery', user_id: 'ben' }, {})],
    'one at a time': [
      cat.write('update', 'messages', { id: ours }, { claps: 99 }),
      cat.write('update', 'messages', { id: ours }, {}, claps(-1)),
    ],
    'has no claps': [cat.post({ claps: 99 })],
    'check constraint': [cat.post({ attachment: { name: {}, size: 1 } }), cat.post({ attachment: {} })],
  }
  for (const [reason, responses] of Object.entries(refusals)) {
    for (const [index, response] of (await Promise.all(responses)).entries()) {
      const answer = { status: response.status, text: await response.text() }
      expect(answer, `${reason} ${index}`).toEqual({ status: 422, text: expect.stringContaining(reason) })
    }
  }

  async function read(shape: string, column: string, query = '') {
    const response = await cat.ask(`/shapes/${shape}?offset=-1${query}`)
    const log: { value?: Record<string, string> }[] = await response.json()
    return [...new Set(log.flatMap(({ value }) => value?.[column] ?? []))].sort()
  }
  await chat.pool.query(`INSERT INTO reactions VALUES ($1, 'dev', '👍', $2)`, [theirs, GARDEN])
  expect(await read('workspaces', 'id')).toEqual(['bakery'])
  expect(await read('memberships', 'workspace_id')).toEqual(['bakery'])
  expect(await read('channels', 'workspace_id')).toEqual(['bakery'])
  expect(await read('users', 'id')).toEqual(['ann', 'ben', 'cat'])
  expect(await read('read_marks', 'user_id')).toEqual(['cat'])
  for (const shape of ['messages', 'reactions']) {
    expect(await read(shape, 'channel_id', `&channel=${BAKERY}`)).toEqual([`${BAKERY}`])
    expect(await read(shape, 'channel_id', `&channel=${GARDEN}`)).toEqual([])
  }

  const ann = await clientOf(chat, 'ann')
  const dev = await clientOf(chat, 'dev')
  const nobody = await clientOf(chat, 'nobody')
  const id = randomUUID()
  const file = `/api/files/${id}`
  const put = (body: BodyInit) => ({ method: 'PUT', body })
  expect((await cat.post({ attachment: { name: 'a.txt', size: 5 } }, id)).status).toBe(200)
  expect((await ann.ask(file, put('Ann’s'))).status).toBe(403)
  expect((await cat.ask(file, put(new Uint8Array(MAX_FILE_BYTES + 1)))).status).toBe(413)
  expect((await cat.ask(file, put('Cat’s'))).status).toBe(204)
  expect(await (await ann.ask(file)).text()).toBe('Cat’s')
  expect((await dev.ask(file)).status).toBe(404)
  for (const response of [nobody.ask(file), nobody.post({}), nobody.ask('/shapes/users?offset=-1')]) {
    expect((await response).status).toBe(401)
  }
})

import { escapeIdentifier } from 'pg'
import { expect } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import { EVERY_TYPE, rowsOf } from '../fixture/samples.js'
import { transfer } from './judge/transfer.js'

test('every type goes from a write to Postgres and comes back the same', async ({ client, server, open }) => {
  const names = Object.keys(EVERY_TYPE)
  const definitions = Object.entries(EVERY_TYPE).map(
    ([name, type]) => `${escapeIdentifier(name)} ${type.replace('?', '').replace('bpchar', 'char(3)')}`,
  )
  await client.query(
    `CREATE TABLE written (${definitions}, PRIMARY KEY (id)); CREATE TABLE wanted (LIKE written)`,
  )
  for (const row of rowsOf('server')) {
    await client.query(
      `INSERT INTO wanted VALUES (${names.map((_, i) => `$${i + 1}`)})`,
      names.map((name) => row[name]),
    )
  }
  const stored = async (table: string) => {
    const columns = names.map(
      (name) =>
        escapeIdentifier(name) +
        (name.startsWith('json') ? `::jsonb${name.endsWith('list') ? '[]' : ''}` : ''),
    )
    return (await client.query(`SELECT ${columns} FROM ${table} ORDER BY id`)).rows
  }
  const tab = await open({
    collection: 'written',
    columns: EVERY_TYPE,
    source: { params: { table: 'written' } },
    upload: 'server',
  })
  const shown = async () =>
    transfer(await tab.page.evaluateHandle(() => items.query({ orderBy: { id: 'desc' } }).once()))
  const rows = rowsOf('page')

  for (const how of ['insert', 'update']) {
    await server.faultUploads('hold')
    const write = await tab.page.evaluateHandle(
      ([how, rows]) =>
        db.write((tx) => {
          const written = tx['written' as 'items']
          for (const row of rows) {
            if (how === 'insert') {
              written.insert(row)
              continue
            }
            written.delete(row.id)
            written.insert({ id: row.id } as never)
            written.update(row.id, row)
          }
        }),
      [how, rows] as const,
    )
    expect(await shown(), `pending after ${how}`).toEqual(rows)
    await server.release()
    await write.evaluate((write) => write.confirmed)
    expect(await stored('written'), `in Postgres after ${how}`).toEqual(await stored('wanted'))
    expect(await shown(), `confirmed after ${how}`).toEqual(rows)
  }
})

import { Factory, SQLITE_ROW } from '@journeyapps/wa-sqlite'
import createModule from '@journeyapps/wa-sqlite/dist/wa-sqlite.mjs'
// @ts-expect-error: the package has no types for this file system, which is its fastest.
import { AccessHandlePoolVFS } from '@journeyapps/wa-sqlite/src/examples/AccessHandlePoolVFS.js'

const TABLE = `create table issues (
  id text primary key, number integer, title text, description text, status text, priority integer,
  team text, assignee text, labels text, created_at text, updated_at text)`

type Row = Record<string, string | null>

/** The shape's rows, a response at a time. The next is fetched while this one is stored. */
async function* chunks(): AsyncGenerator<Row[]> {
  const get = (position: string) => fetch(`/v1/shape?table=issues&${position}`, { cache: 'no-store' })
  for (let next: Promise<Response> | undefined = get('offset=-1'); next; ) {
    const response: Response = await next
    if (!response.ok) throw new Error(`the shape answered ${response.status}`)
    const header = (name: string) => response.headers.get(`electric-${name}`)
    next =
      header('up-to-date') === null ? get(`offset=${header('offset')}&handle=${header('handle')}`) : undefined
    yield ((await response.json()) as { value?: Row }[]).flatMap(({ value }) => (value ? [value] : []))
  }
}

async function serve(): Promise<void> {
  const module = await createModule()
  const sqlite = Factory(module)
  sqlite.vfs_register(await AccessHandlePoolVFS.create('bench', module), true)
  const db = await sqlite.open_v2('bench.sqlite')
  const select = async (sql: string) => {
    const rows: Record<string, unknown>[] = []
    for await (const statement of sqlite.statements(db, sql)) {
      const names = sqlite.column_names(statement)
      while ((await sqlite.step(statement)) === SQLITE_ROW) {
        rows.push(Object.fromEntries(sqlite.row(statement).map((value, i) => [names[i], value])))
      }
    }
    return rows
  }

  await select('pragma locking_mode = exclusive; pragma cache_size = -65536; pragma temp_store = memory')
  if ((await select("select 1 from sqlite_schema where name = 'issues'")).length === 0) {
    await select(`begin; ${TABLE}`)
    const columns = (await select('pragma table_info(issues)')).map(({ name }) => `${name}`)
    for await (const insert of sqlite.statements(
      db,
      `insert into issues values (${columns.map(() => '?')})`,
    )) {
      for await (const rows of chunks()) {
        for (const row of rows) {
          sqlite.bind_collection(
            insert,
            columns.map((name) => row[name] ?? null),
          )
          await sqlite.step(insert)
          await sqlite.reset(insert)
        }
      }
    }
    await select('create index newest on issues (status, updated_at); commit')
  }
  postMessage(
    await select("select * from issues where status = 'open' order by updated_at desc, id limit 50"),
  )
  self.onmessage = ({ data }) => select(data).then((rows) => postMessage(rows), reportError)
}

serve().catch(reportError)

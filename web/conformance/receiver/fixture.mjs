// Starts an upload handler on a database of its own.
import { execFileSync, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { buildSync } from 'esbuild'
import { createDatabase } from '../postgres/cluster.mjs'

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url))

/** Node 20 cannot run TypeScript. */
function compile(entry, name) {
  const outfile = path(`../../../build/${name}.mjs`)
  buildSync({ entryPoints: [path(entry)], outfile, bundle: true, format: 'esm', packages: 'external' })
  return outfile
}

const { tables: example } = await import(pathToFileURL(compile('../../examples/upload/rules.ts', 'rules')))

export const commands = {
  Node: () => [process.execPath, compile('main.mjs', 'receiver')],
  Go() {
    const binary = path('../../../build/receiver')
    execFileSync('go', ['build', '-o', binary, '.'], { cwd: path('.') })
    return [binary]
  },
}

export const HOSTILE = `'); DROP TABLE todos; -- "$1" %s \\ {a,b} <é😀>\n`

/** For each type, pairs of a value in an upload and the text that Postgres must read as the same. */
export const samples = {
  bool: [[false, 'f']],
  int2: [[-32768, '-32768']],
  int4: [[2147483647, '2147483647']],
  int8: [['-9223372036854775807', '-9223372036854775807']],
  float4: [[1.5, '1.5']],
  float8: [[5e-324, '5e-324'], [0.1 + 0.2, '0.30000000000000004'], ...same('NaN', '-Infinity', '-0')],
  numeric: same('12345678901234567890.123456789000', 'NaN'),
  text: same(HOSTILE, '', 'NULL', 'null'),
  varchar: same(HOSTILE),
  'char(3)': [['a', 'a  ']],
  uuid: same('0b9f6c1e-7a52-4c0d-9e1f-3d2a5b6c7d8e'),
  json: [{ a: [1, null] }, 'text', '{"a":1}', '', 7, false].map((v) => [v, JSON.stringify(v)]),
  jsonb: [{ [HOSTILE]: { b: HOSTILE } }, HOSTILE, 1e21].map((v) => [v, JSON.stringify(v)]),
  bytea: same('\\x00ff5c27', '\\x'),
  date: same('2026-03-04', '0044-03-15 BC', 'infinity'),
  timestamp: same('2026-03-04T05:06:07.123456', '12026-03-04T05:06:07'),
  timestamptz: [['2026-03-04T05:06:07.123456Z', '2026-03-04 07:06:07.123456+02'], ...same('-infinity')],
  time: same('24:00:00'),
  timetz: same('05:06:07+02'),
  interval: [['P1Y2M-3DT4H5M6.5S', '1 year 2 mons -3 days +04:05:06.5']],
  mood: same('glad'),
}

function same(...texts) {
  return texts.map((text) => [text, text])
}

const typed = Object.keys(samples).flatMap((type) => [type, `${type}[]`])

const tables = {
  ...example,
  typed: { name: 'public.typed', key: ['id'], columns: typed },
  odd: { name: 'public."odd ""one"""', key: ['a"b', 'order'], columns: ['x; --', 'must'] },
  made: { name: 'public.made', key: ['id'], columns: ['double'] },
  positive: { name: 'public.positive', key: ['id'], columns: [] },
  items: { name: 'public.items', key: ['id'], columns: ['label', 'parent', 'unmigrated'] },
}

const schema = `${readFileSync(path('../../examples/upload/ledger.sql'))}
  CREATE TABLE todos (id int4 PRIMARY KEY, owner text NOT NULL, title text);
  CREATE TABLE loose (id int4 PRIMARY KEY);
  CREATE TYPE mood AS ENUM ('glad');
  CREATE TABLE typed (id int4 PRIMARY KEY, ${typed.map((type) => `"${type}" ${type}`)});
  CREATE DOMAIN required AS text NOT NULL;
  CREATE TABLE "odd ""one""" ("a""b" text, "order" int8, "x; --" text, must required DEFAULT 'given',
    PRIMARY KEY ("a""b", "order"));
  CREATE TABLE items (id int4 PRIMARY KEY, label text NOT NULL UNIQUE CHECK (label <> ''), admin bool,
    parent int4 REFERENCES items DEFERRABLE INITIALLY DEFERRED);
  CREATE TABLE made (id int4 PRIMARY KEY GENERATED ALWAYS AS IDENTITY, double int4 GENERATED ALWAYS AS (id * 2) STORED);
  CREATE VIEW positive AS SELECT id, 1 AS one FROM loose WHERE id > 0 WITH CHECK OPTION;
  CREATE TABLE trouble (sql text);
  CREATE FUNCTION make_trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW.label = 'forbidden' THEN RAISE 'no such label'; END IF;
    IF NEW.label = 'trouble' THEN EXECUTE coalesce((SELECT sql FROM trouble), 'SELECT'); END IF;
    RETURN NEW;
  END $$;
  CREATE TRIGGER trouble BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION make_trouble();`

export async function startReceiver(t, [program, ...args]) {
  // The handlers must not lean on the usual defaults.
  const { url: database, connect } = await createDatabase(t, {
    default_transaction_isolation: 'repeatable read',
    TimeZone: 'Asia/Tokyo',
    DateStyle: 'German',
  })
  const client = await connect()
  await client.query(schema)

  const child = spawn(program, [...args, database, JSON.stringify(tables)])
  t.after(() => child.stdin.end())
  child.stderr.resume()
  const [url] = await once(createInterface(child.stdout), 'line', { signal: AbortSignal.timeout(10_000) })

  const post = async (body, user = 'wren') => {
    const headers = { 'test-user': user }
    const response = await fetch(url, { method: 'POST', body, headers, signal: AbortSignal.timeout(10_000) })
    return { status: response.status, text: await response.text() }
  }
  return {
    database,
    connect,
    post,
    upload: (ops, { id = randomUUID(), user } = {}) =>
      post(JSON.stringify({ v: 1, id, meta: null, ops }), user),
    rows: async (text, ...values) => (await client.query({ text, values, rowMode: 'array' })).rows,
  }
}

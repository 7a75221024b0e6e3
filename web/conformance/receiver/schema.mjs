// The database that the upload handlers are tested on, and what they may write to in it.
import { readFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { compile } from './compile.mjs'

const { tables: example } = await import(pathToFileURL(compile('../../examples/upload/rules.ts', 'rules')))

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

export const tables = {
  ...example,
  typed: { name: 'public.typed', key: ['id'], columns: typed },
  odd: { name: 'public."odd ""one"""', key: ['a"b', 'order'], columns: ['x; --', 'must'] },
  made: { name: 'public.made', key: ['id'], columns: ['double'] },
  positive: { name: 'public.positive', key: ['id'], columns: [] },
  items: { name: 'public.items', key: ['id'], columns: ['label', 'parent', 'unmigrated'] },
}

/** For each table that is named after it, the type of a key that the server sets. */
export const serverSetKeys = {
  serial_keys: 'serial',
  bigserial_keys: 'bigserial',
  identity_keys: 'int8 GENERATED ALWAYS AS IDENTITY (START 9007199254740993)',
  numeric_keys: "numeric DEFAULT nextval('numbers') + 0.5",
  uuid_keys: 'uuid DEFAULT gen_random_uuid()',
  domain_keys: "big DEFAULT nextval('numbers')",
}

/** Columns that relative changes must treat with care, and their types. */
const special = {
  price: 'numeric(5, 2)',
  stock: 'stock',
  pair: 'pair',
  codes: 'varchar(3)[]',
  settings: 'settings',
  place: 'point',
  places: 'point[]',
}

function table(name, columns, more) {
  return [name, { name: `public.${name}`, key: ['id'], columns, ...more }]
}

/** The tables of the libraries, which have options that the examples lack. */
export const libraryTables = {
  ...tables,
  ...Object.fromEntries([
    ...Object.keys(serverSetKeys).map((name) => table(name, ['parent', 'title'], { serverSetKey: ['id'] })),
    table('special', Object.keys(special)),
    table('lists', ['title'], { serverSetKey: ['id'] }),
    table('cards', ['list', 'title'], { serverSetKey: ['id'] }),
    table('pins', ['title'], { key: ['list', 'name'] }),
    table('lines', ['title'], { key: ['list', 'id'], serverSetKey: ['id'] }),
  ]),
  lenient_lists: {
    name: 'public.lists',
    key: ['id'],
    columns: ['title'],
    serverSetKey: ['id'],
    allowClientKey: true,
  },
  guarded_lists: { name: 'public.lists', key: ['id'], columns: [], readOnly: ['title'] },
  rooms: { name: 'rooms', key: ['id'], columns: ['name'] },
  strict_items: { ...tables.items, rejectMissing: true },
}

const keyedTables = Object.entries(serverSetKeys).map(
  ([name, key]) => `CREATE TABLE ${name} (id ${key} PRIMARY KEY,
    parent ${key.split(' ')[0].replace(/.*serial/, 'int8')} REFERENCES ${name}, title text);`,
)

export const schema = `${readFileSync(new URL('../../examples/upload/ledger.sql', import.meta.url))}
  CREATE TABLE todos (id int4 PRIMARY KEY, owner text NOT NULL, title text);
  CREATE TABLE loose (id int4 PRIMARY KEY);
  CREATE TYPE mood AS ENUM ('glad');
  CREATE TABLE typed (id int4 PRIMARY KEY, ${typed.map((type) => `"${type}" ${type}`)});
  CREATE DOMAIN required AS text NOT NULL;
  CREATE TABLE "odd ""one""" ("a""b" text, "order" int8, "x; --" text, must required DEFAULT 'given',
    PRIMARY KEY ("a""b", "order"));
  CREATE TABLE items (id int4 PRIMARY KEY, label text NOT NULL UNIQUE CHECK (label <> ''), admin bool,
    parent int4 REFERENCES items DEFERRABLE INITIALLY DEFERRED);
  CREATE TABLE rooms (id int4 PRIMARY KEY, name text CONSTRAINT "constructor" CHECK (name <> ''),
    CONSTRAINT one_name UNIQUE (name) DEFERRABLE INITIALLY DEFERRED, CONSTRAINT short_name CHECK (length(name) < 9));
  CREATE TABLE made (id int4 PRIMARY KEY GENERATED ALWAYS AS IDENTITY, double int4 GENERATED ALWAYS AS (id * 2) STORED);
  CREATE VIEW positive AS SELECT id, 1 AS one FROM loose WHERE id > 0 WITH CHECK OPTION;
  CREATE TABLE trouble (sql text);
  CREATE FUNCTION make_trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW.label = 'forbidden' THEN RAISE 'no such label'; END IF;
    IF NEW.label = 'trouble' THEN EXECUTE coalesce((SELECT sql FROM trouble), 'SELECT'); END IF;
    RETURN NEW;
  END $$;
  CREATE TRIGGER trouble BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION make_trouble();

  CREATE TABLE tabstep_keys (user_id text, id text, keys json NOT NULL, PRIMARY KEY (user_id, id),
    FOREIGN KEY (user_id, id) REFERENCES tabstep_writes ON DELETE CASCADE);
  CREATE SEQUENCE numbers;
  CREATE DOMAIN big AS int8;
  CREATE DOMAIN stock AS int4 CHECK (VALUE >= 0);
  CREATE DOMAIN pair AS text[] CHECK (cardinality(VALUE) >= 2);
  CREATE DOMAIN settings AS jsonb CHECK (VALUE ? 'theme');
  CREATE TABLE special (id int4 PRIMARY KEY, ${Object.entries(special).map((column) => column.join(' '))});
  ${keyedTables.join('\n')}
  CREATE TABLE lists (id serial PRIMARY KEY, title text, created_at timestamptz NOT NULL DEFAULT now());
  CREATE TABLE cards (id bigserial PRIMARY KEY, list int4 REFERENCES lists, title text);
  CREATE TABLE pins (list int4 REFERENCES lists, name text, title text, PRIMARY KEY (list, name));
  CREATE TABLE lines (list int4 REFERENCES lists, id bigserial, title text, PRIMARY KEY (list, id));
  CREATE TABLE calls (place serial, call jsonb);`

/** Gives each case empty tables, and keys that count from 1. */
export const reset = `
  DELETE FROM items; DELETE FROM typed; DELETE FROM special; DELETE FROM trouble; DELETE FROM rooms; DELETE FROM calls;
  DELETE FROM cards; DELETE FROM pins; DELETE FROM lines; DELETE FROM lists;
  SELECT setval(name::regclass, 1, false) FROM unnest('{lists_id_seq,cards_id_seq,lines_id_seq}'::text[]) AS name`

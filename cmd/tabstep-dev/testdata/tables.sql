-- Tables for `tabstep-dev schema`, whose output is in tables.ts.txt. Each that can be synced has one row.

CREATE TYPE mood AS ENUM ('sad', E'it''s\nfine');
CREATE DOMAIN positive AS int4 CHECK (VALUE > 0);
CREATE DOMAIN small AS positive CHECK (VALUE < 100);
CREATE DOMAIN email AS varchar(80);
CREATE DOMAIN pair AS int4[];

CREATE TABLE kinds (
  id serial PRIMARY KEY, flag boolean NOT NULL, short smallint, long bigint, single real, double double precision,
  price numeric(8, 2), note text, name varchar(20), code char(2) COLLATE "C", ref uuid, doc json, docs jsonb, raw bytea,
  day date, local timestamp(3), instant timestamptz, clock time, zoned timetz, span interval day to second,
  labels text[] NOT NULL, grid int4[][], gone int4,
  mood mood, moods mood[], count small, counts positive[], pair pair, host inet
);
ALTER TABLE kinds DROP COLUMN gone;
INSERT INTO kinds VALUES (
  1, true, 2, 3, 0.5, 0.25, 10.5, 'a', 'b', 'c', '00000000-0000-4000-8000-000000000001', '[1]', '{"a": 1}', '\x01',
  '2026-03-04', '2026-03-04 05:06', '2026-03-04 05:06Z', '05:06', '05:06+02', '1 day',
  '{a}', '{{1},{2}}', 'sad', '{sad}', 7, '{8}', '{1,2}', '10.0.0.1');

CREATE TABLE members (
  id int4, team text, rank int4, email email, extra jsonb, twice int4 GENERATED ALWAYS AS (id * 2) STORED,
  PRIMARY KEY (team, id)
);
INSERT INTO members VALUES (1, 'web');
CREATE INDEX a_begins_the_next ON members (rank);
CREATE INDEX b_with_payload ON members (rank, id DESC) INCLUDE (email);
CREATE INDEX c_begins_the_key ON members (team);
CREATE INDEX d_up_to_an_expression ON members (id, lower(email), rank);
CREATE INDEX e_partial ON members (email, rank) WHERE id > 0;
CREATE INDEX f_inverted ON members USING gin (extra);
CREATE UNIQUE INDEX g_up_to_json ON members (email, extra);
CREATE INDEX h_generated ON members (twice);

CREATE TABLE "Order" (id int4 PRIMARY KEY, "ID" int4, "_ID" int4, "OR" int4, __proto__ int4, "größe" int4);
CREATE INDEX ON "Order" ("OR");
INSERT INTO "Order" VALUES (1, 2, 3, 4, 5, 6);
CREATE TABLE "order" (id int4 PRIMARY KEY);
INSERT INTO "order" VALUES (1);
CREATE TABLE U&"it's ""odd"" */\000Athrow 1 //" (U&"a\\b\2028${c}`" int4 PRIMARY KEY);
INSERT INTO U&"it's ""odd"" */\000Athrow 1 //" VALUES (1);
CREATE TABLE sqlite_notes (id int4 PRIMARY KEY);
INSERT INTO sqlite_notes VALUES (1);

CREATE SCHEMA billing;
CREATE TABLE billing.invoices (id int8 PRIMARY KEY);
INSERT INTO billing.invoices VALUES (1);

CREATE TABLE logs (line text);
CREATE TABLE by_json (doc jsonb PRIMARY KEY);
CREATE UNLOGGED TABLE cache (id int4 PRIMARY KEY);
CREATE VIEW ranks AS SELECT rank FROM members;
CREATE TABLE tabstep_writes (id text PRIMARY KEY);
CREATE TABLE tabstep_keys (id text PRIMARY KEY);

CREATE SCHEMA "Archive";
CREATE TABLE "Archive".events (id int4 PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE "Archive".early PARTITION OF "Archive".events DEFAULT;

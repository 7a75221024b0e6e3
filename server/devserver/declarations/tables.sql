-- One JSON object for each of the users' tables and views, in the form of Table.
SELECT json_build_object(
  'Schema', n.nspname, 'Table', c.relname, 'Kind', c.relkind, 'Unlogged', c.relpersistence <> 'p',
  'Incidental', c.relispartition OR EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
  'Key', (
    SELECT json_agg(a.attname ORDER BY k.place)
    FROM pg_constraint p, unnest(p.conkey) WITH ORDINALITY k(number, place), pg_attribute a
    WHERE p.conrelid = c.oid AND p.contype = 'p' AND a.attrelid = c.oid AND a.attnum = k.number),
  'Indexes', (
    SELECT json_agg((
      SELECT json_agg(coalesce(a.attname, '') ORDER BY k.place)
      FROM unnest(i.indkey) WITH ORDINALITY k(number, place)
      LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.number
      WHERE k.place <= i.indnkeyatts) ORDER BY x.relname)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
    WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL AND m.amname IN ('btree', 'hash')),
  'Columns', (
    SELECT json_agg(json_build_object(
      'Name', a.attname, 'NotNull', a.attnotnull, 'Generated', a.attgenerated <> '',
      'Declared', format_type(a.atttypid, a.atttypmod), 'Array', e.oid IS NOT NULL,
      'Domain', base.oid <> coalesce(e.oid, t.oid),
      'Base', base.typname, 'Builtin', base.typnamespace = 'pg_catalog'::regnamespace,
      'Labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = base.oid),
      'Bytewise', current_setting('server_encoding') = 'UTF8' AND CASE l.collprovider
        -- A database has had a provider of its own only since Postgres 15.
        WHEN 'd' THEN coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c' AND d.datcollate IN ('C', 'POSIX')
        ELSE l.collprovider = 'c' AND l.collcollate IN ('C', 'POSIX') END
    ) ORDER BY a.attnum)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
    LEFT JOIN pg_collation l ON l.oid = a.attcollation
    CROSS JOIN LATERAL (
      WITH RECURSIVE under AS (
        SELECT * FROM pg_type WHERE oid = coalesce(e.oid, t.oid)
        UNION ALL SELECT b.* FROM under JOIN pg_type b ON b.oid = under.typbasetype)
      SELECT * FROM under WHERE typtype <> 'd') base
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped))
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_database d ON d.datname = current_database()
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY n.nspname <> 'public', n.nspname, c.relname

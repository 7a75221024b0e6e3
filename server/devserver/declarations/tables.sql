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
  'UniqueKeys', (
    SELECT json_agg((
      SELECT json_agg(a.attname)
      FROM unnest(i.indkey) WITH ORDINALITY k(number, place), pg_attribute a
      WHERE k.place <= i.indnkeyatts AND a.attrelid = c.oid AND a.attnum = k.number))
    FROM pg_index i
    WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL),
  'ForeignKeys', (
    SELECT json_agg(json_build_object(
      'Name', f.conname, 'Cascades', f.confdeltype = 'c', 'Validated', f.convalidated,
      'Parent', json_build_object('Schema', pn.nspname, 'Table', p.relname),
      'Pairs', (
        SELECT json_agg(json_build_object('From', ours.attname, 'To', theirs.attname) ORDER BY k.place)
        FROM unnest(f.conkey, f.confkey) WITH ORDINALITY k(our_number, their_number, place)
        JOIN pg_attribute ours ON ours.attrelid = c.oid AND ours.attnum = k.our_number
        JOIN pg_attribute theirs ON theirs.attrelid = p.oid AND theirs.attnum = k.their_number)
    ) ORDER BY f.conkey, f.conname)
    FROM pg_constraint f JOIN pg_class p ON p.oid = f.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE f.conrelid = c.oid AND f.contype = 'f'
      -- A foreign key to a partitioned table has a copy for each partition.
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = f.conparentid AND conrelid = c.oid)),
  'Columns', (
    SELECT json_agg(json_build_object(
      'Name', a.attname, 'NotNull', a.attnotnull, 'Generated', a.attgenerated <> '',
      'Identity', a.attidentity <> '',
      'Default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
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

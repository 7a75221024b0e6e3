CREATE TABLE tabstep_writes (
  user_id text,
  id text,
  -- The low 32 bits, which are what Electric's stream reports.
  txid int8 NOT NULL DEFAULT pg_current_xact_id()::xid::text::int8,
  refusal text,
  PRIMARY KEY (user_id, id)
);

-- Only an app whose server sets keys needs this table.
CREATE TABLE tabstep_keys (
  user_id text,
  id text,
  keys json NOT NULL,
  PRIMARY KEY (user_id, id),
  FOREIGN KEY (user_id, id) REFERENCES tabstep_writes ON DELETE CASCADE
);

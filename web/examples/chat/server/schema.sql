-- The chat's tables. Constraints check values and references, and rules.mjs checks who may write.

CREATE TYPE role AS ENUM ('admin', 'member');
CREATE TYPE emoji AS ENUM ('👍', '❤️', '😄');

CREATE TABLE users (
  id text PRIMARY KEY,
  name text NOT NULL
);

CREATE TABLE workspaces (
  id text PRIMARY KEY,
  name text NOT NULL
);

CREATE TABLE memberships (
  workspace_id text REFERENCES workspaces,
  user_id text REFERENCES users,
  role role NOT NULL,
  PRIMARY KEY (workspace_id, user_id)
);

CREATE TABLE channels (
  id serial PRIMARY KEY,
  workspace_id text NOT NULL REFERENCES workspaces,
  name text NOT NULL CHECK (length(name) BETWEEN 1 AND 40),
  topic text NOT NULL DEFAULT '' CHECK (length(topic) <= 200),
  message_count int NOT NULL DEFAULT 0,
  CONSTRAINT one_channel_of_a_name UNIQUE (workspace_id, name)
);

CREATE TABLE messages (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  channel_id int NOT NULL REFERENCES channels,
  parent_id uuid,
  author_id text NOT NULL REFERENCES users,
  body text NOT NULL CHECK (length(body) <= 4000),
  claps int NOT NULL DEFAULT 0,
  attachment jsonb CHECK (attachment IS NULL OR attachment @@ 'strict $.name.type() == "string" && $.size.type() == "number"' IS TRUE),
  file_arrived bool NOT NULL DEFAULT false,
  -- The message's place in its channel, from 1. A reply has none.
  number int,
  sent_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  UNIQUE (channel_id, id),
  -- With the channel in the reference, nobody can reply to a message of another workspace.
  FOREIGN KEY (channel_id, parent_id) REFERENCES messages (channel_id, id)
);
CREATE INDEX ON messages (channel_id, parent_id, sent_at);

CREATE TABLE reactions (
  message_id uuid,
  user_id text REFERENCES users,
  emoji emoji,
  channel_id int NOT NULL,
  PRIMARY KEY (message_id, user_id, emoji),
  FOREIGN KEY (channel_id, message_id) REFERENCES messages (channel_id, id)
);

-- The number of the last message that a user has seen in a channel.
CREATE TABLE read_marks (
  channel_id int REFERENCES channels,
  user_id text REFERENCES users,
  number int NOT NULL,
  PRIMARY KEY (channel_id, user_id)
);

-- The bytes of attachments. No shape has them.
CREATE TABLE files (
  message_id uuid PRIMARY KEY REFERENCES messages,
  bytes bytea NOT NULL
);

-- An unread count is a channel's message_count less the read mark, so a browser needs no message to show it.
CREATE FUNCTION number_message() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE channels SET message_count = message_count + 1 WHERE id = NEW.channel_id
  RETURNING message_count INTO NEW.number;

  -- An author who had read everything still has.
  INSERT INTO read_marks VALUES (NEW.channel_id, NEW.author_id, 0) ON CONFLICT DO NOTHING;
  UPDATE read_marks SET number = NEW.number
  WHERE channel_id = NEW.channel_id AND user_id = NEW.author_id AND number = NEW.number - 1;
  RETURN NEW;
END $$;
CREATE TRIGGER number_message BEFORE INSERT ON messages
FOR EACH ROW WHEN (NEW.parent_id IS NULL) EXECUTE FUNCTION number_message();

-- A device that was offline may upload an old mark, which must not make messages unread again.
CREATE FUNCTION keep_later_mark() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.number = greatest(OLD.number, NEW.number);
  RETURN NEW;
END $$;
CREATE TRIGGER keep_later_mark BEFORE UPDATE ON read_marks FOR EACH ROW EXECUTE FUNCTION keep_later_mark();

-- The upload handler records each write's outcome in these two, so that a repeated upload is applied once.
CREATE TABLE tabstep_writes (
  user_id text,
  id text,
  txid int8 NOT NULL DEFAULT pg_current_xact_id()::xid::text::int8,
  refusal text,
  PRIMARY KEY (user_id, id)
);

CREATE TABLE tabstep_keys (
  user_id text,
  id text,
  keys json NOT NULL,
  PRIMARY KEY (user_id, id),
  FOREIGN KEY (user_id, id) REFERENCES tabstep_writes ON DELETE CASCADE
);

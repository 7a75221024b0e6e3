-- Made-up people and messages. Ben is in both workspaces, and the others are in one each.

INSERT INTO users VALUES ('ann', 'Ann Sample'), ('ben', 'Ben Sample'), ('cat', 'Cat Sample'), ('dev', 'Dev Sample');
INSERT INTO workspaces VALUES ('bakery', 'Bakery'), ('garden', 'Garden club');
INSERT INTO memberships VALUES
  ('bakery', 'ann', 'admin'), ('bakery', 'ben', 'member'), ('bakery', 'cat', 'member'),
  ('garden', 'dev', 'admin'), ('garden', 'ben', 'member');

INSERT INTO channels (workspace_id, name, topic) VALUES
  ('bakery', 'general', 'News for the whole bakery'),
  ('bakery', 'orders', 'A long history: try jumping to a date'),
  ('bakery', 'recipes', ''),
  ('garden', 'general', 'What is growing');

INSERT INTO messages (channel_id, author_id, body, sent_at)
SELECT 2, (ARRAY['ann', 'ben', 'cat'])[n % 3 + 1], format('Order %s: %s loaves', n, n % 7 + 2),
  timestamptz '2025-01-01 00:00Z' + n * interval '6 hours'
FROM generate_series(1, 1000) n;
INSERT INTO read_marks VALUES (2, 'ann', 997), (2, 'ben', 1000), (2, 'cat', 1000)
ON CONFLICT (channel_id, user_id) DO UPDATE SET number = excluded.number;

INSERT INTO messages (channel_id, author_id, body, claps, sent_at) VALUES
  (1, 'ann', 'Good morning! The new oven comes on Thursday.', 0, now() - interval '3 hours'),
  (1, 'cat', 'We sold out of rye before nine.', 12, now() - interval '2 hours'),
  (1, 'ben', 'Who can take the early shift on Saturday?', 0, now() - interval '1 hour'),
  (4, 'dev', 'The tomatoes are ripe.', 0, now() - interval '1 hour');

INSERT INTO messages (channel_id, parent_id, author_id, body, sent_at)
SELECT 1, id, 'cat', 'I can, if somebody brings coffee.', now() - interval '50 minutes'
FROM messages WHERE channel_id = 1 AND number = 3;

INSERT INTO reactions
SELECT id, unnest(ARRAY['ben', 'cat']), '👍', 1 FROM messages WHERE channel_id = 1 AND number = 1;

//go:build postgres

package devserver_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

type chatShape struct{ table, filter string }

const inAnnsWorkspaces = `workspace IN (SELECT workspace FROM staff WHERE person = 'ann')`

// chatShapes has no NOT IN at the top whose subquery can select NULL, since that ends a log.
var chatShapes = []chatShape{
	{"messages", inAnnsChannels},
	{"messages", inAnnsChannels + ` AND author <> 'bob' AND NOT (topic = 'a')`},
	{"messages", `(author = 'ann' OR ` + inAnnsChannels + `) AND true = true`},
	{"messages", inAnnsChannels + ` OR topic IN (SELECT topic FROM members WHERE person = 'bob')`},
	{"messages", inAnnsChannels + ` AND channel IN (SELECT id FROM channels WHERE open)`},
	{"messages", inAnnsChannels + ` OR id IN (SELECT channel FROM members WHERE person = 'ann')`},
	{"messages", `(topic IN ('a', 'b') OR channel NOT BETWEEN SYMMETRIC 3 AND 2) AND id NOT IN (1, 2) AND ` + inAnnsChannels},
	{"messages", `channel NOT IN (SELECT channel FROM mutes)`},
	{"messages", `NOT (author = 'bob' OR channel IN (SELECT channel FROM mutes) AND topic IN (SELECT topic FROM mutes))`},
	{"messages", `(channel, topic) IN (SELECT channel, topic FROM members)`},
	{"threads", `(channel, topic) NOT IN (SELECT channel, topic FROM mutes)`},
	{"messages", `channel IN (SELECT id FROM channels WHERE ` + inAnnsWorkspaces + `)`},
	{"messages", `channel IN (SELECT id FROM channels WHERE open AND ` + inAnnsWorkspaces + ` OR id NOT IN (SELECT channel FROM members))`},
	{"messages", `channel NOT IN (SELECT id FROM channels WHERE ` + inAnnsWorkspaces + `) OR ` + inAnnsChannels},
	{"messages", `channel IN (SELECT channel FROM messages WHERE author = 'ann' AND channel IN (SELECT id FROM channels WHERE ` + inAnnsWorkspaces + `))`},
}

// chatTransaction returns a few random changes to any of the tables.
func chatTransaction(dice *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	orNull := func(value string) string { return oneOf(value, value, value, value, "NULL") }
	id := func() int { return 1 + dice.IntN(16) }
	channel := func() string { return oneOf("1", "2", "3", "4") }
	workspace := func() string { return oneOf("1", "2") }
	person := func() string { return oneOf("'ann'", "'ann'", "'bob'") }
	topic := func() string { return oneOf("'a'", "'b'", "'NULL'") }

	var statements []string
	for range 1 + dice.IntN(5) {
		statements = append(statements, oneOf(
			fmt.Sprintf("INSERT INTO messages VALUES (%d, %s, %s, %s) ON CONFLICT DO NOTHING", id(), orNull(channel()), orNull(topic()), orNull(person())),
			fmt.Sprintf("INSERT INTO messages VALUES (%d, %s, %s, %s) ON CONFLICT DO NOTHING", id(), channel(), topic(), person()),
			fmt.Sprintf("UPDATE messages SET channel = %s WHERE id = %d", orNull(channel()), id()),
			fmt.Sprintf("UPDATE messages SET topic = %s, author = %s WHERE id = %d", orNull(topic()), orNull(person()), id()),
			fmt.Sprintf("UPDATE messages SET body = '%d' WHERE channel = %s", dice.Int(), channel()),
			fmt.Sprintf("UPDATE messages SET id = %d, channel = %s WHERE id = %d", id(), channel(), id()),
			fmt.Sprintf("DELETE FROM messages WHERE id = %d", id()),
			fmt.Sprintf("INSERT INTO threads VALUES (%d, %s, %s) ON CONFLICT (id) DO UPDATE SET channel = excluded.channel", id(), channel(), topic()),
			fmt.Sprintf("INSERT INTO members VALUES (%s, %s, %s)", orNull(channel()), person(), orNull(topic())),
			fmt.Sprintf("INSERT INTO members SELECT * FROM members WHERE channel = %s LIMIT 1", channel()),
			fmt.Sprintf("UPDATE members SET channel = %s WHERE channel = %s", orNull(channel()), channel()),
			fmt.Sprintf("DELETE FROM members WHERE ctid = (SELECT min(ctid) FROM members WHERE channel IS NOT DISTINCT FROM %s)", orNull(channel())),
			fmt.Sprintf("INSERT INTO mutes VALUES (%s, %s)", channel(), topic()),
			fmt.Sprintf("DELETE FROM mutes WHERE channel = %s OR topic = %s", channel(), topic()),
			fmt.Sprintf("INSERT INTO channels VALUES (%s, %s, %s) ON CONFLICT (id) DO UPDATE SET workspace = excluded.workspace, open = excluded.open",
				channel(), orNull(workspace()), oneOf("true", "true", "false", "NULL")),
			fmt.Sprintf("INSERT INTO staff VALUES (%s, %s) ON CONFLICT DO NOTHING", workspace(), person()),
			oneOf("DELETE FROM staff WHERE workspace = "+workspace(), "DELETE FROM channels WHERE id = "+channel()),
		))
	}
	return fmt.Sprintf("SET LOCAL synchronous_commit = %s; SET LOCAL deadlock_timeout = '10ms'; %s", oneOf("on", "off"), strings.Join(statements, "; "))
}

// chatter commits one random transaction, unless that meets a duplicate key or a deadlock.
func chatter(t *testing.T, conn *pgx.Conn, dice *rand.Rand) {
	err := pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), chatTransaction(dice))
		return err
	})
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused || refusal.Code != "23505" && refusal.Code != "40P01" {
		assert.NoError(t, err)
	}
}

// followedShape is a reader, and what it must equal.
type followedShape struct {
	chatShape
	*tagReader
}

// followChat starts a log of each shape. Equal shapes of different rounds have different logs.
func (d *database) followChat(round int) (followed []followedShape) {
	for i, shape := range chatShapes {
		filter := fmt.Sprintf("(%s) AND id <> %d", shape.filter, -round)
		if round == 0 {
			filter = shape.filter
		}
		replica := []string{"default", "full"}[(i+round)%2]
		followed = append(followed, followedShape{shape, d.readTagged(filtered(shape.table, filter) + "&replica=" + replica)})
	}
	return followed
}

// settle waits for the logs, and compares each with Postgres.
func (d *database) settle(followed []followedShape) {
	d.run("")
	for _, shape := range followed {
		shape.sync()
		require.Equal(d, d.answer(shape.table, shape.filter), shape.values(), shape.filter)
	}
}

// finishChat compares the readers' tags with those that Postgres works out for a subset,
// and checks that every shape had moves.
func finishChat(t *testing.T, followed []followedShape) {
	for _, shape := range followed {
		assert.Equal(t, shape.subset(), shape.rows, shape.filter)
		assert.Positive(t, shape.events["move-in"], shape.filter)
		assert.Positive(t, shape.events["move-out"], shape.filter)
	}
}

func TestSubqueriesEqualPostgresAfterEveryCommit(t *testing.T) {
	d := startPostgres(t, devserver.Config{ChunkBytes: 2000}, chatSQL)
	dice := rand.New(rand.NewPCG(1, 0))
	followed := d.followChat(0)
	for range 120 {
		chatter(t, d.conn, dice)
		d.settle(followed)
	}
	finishChat(t, followed)
}

func TestSubqueriesEqualPostgresUnderConcurrentWriters(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, chatSQL)
	first := d.followChat(0)
	var conns []*pgx.Conn
	for range stormWriters {
		conns = append(conns, connect(t, d.address))
	}
	followed := first
	for round := 1; round <= 4; round++ {
		var writers sync.WaitGroup
		for _, conn := range conns {
			dice := rand.New(rand.NewPCG(rand.Uint64(), 0))
			writers.Go(func() {
				for range 30 {
					chatter(t, conn, dice)
				}
			})
		}
		if round%2 == 0 {
			// These take their snapshots among the writers.
			followed = append(followed, d.followChat(round)...)
		}
		writers.Wait()
		d.settle(followed)
	}
	finishChat(t, first)
}

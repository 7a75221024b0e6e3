//go:build postgres

package devserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

const (
	stormWriters = 4
	stormRounds  = 18
)

// scribble commits or aborts a random transaction. Each writer has ids of its
// own, so that writers overlap without deadlocks.
func scribble(ctx context.Context, conn *pgx.Conn, writer int) error {
	id := func() int { return writer + stormWriters*rand.IntN(12) }
	statements := []string{fmt.Sprintf("BEGIN; SET LOCAL synchronous_commit = %t", rand.IntN(2) == 0)}
	for range 1 + rand.IntN(4) {
		title := string("aAbBzZ"[rand.IntN(6)])
		statements = append(statements, []string{
			fmt.Sprintf("INSERT INTO todos VALUES (%d, '%s', true) ON CONFLICT DO NOTHING", id(), title),
			fmt.Sprintf("UPDATE todos SET title = '%s' WHERE id = %d", title, id()),
			fmt.Sprintf("UPDATE todos SET done = NOT done, note = random() WHERE id = %d", id()),
			fmt.Sprintf("UPDATE todos SET id = %d WHERE id = %d AND NOT EXISTS (SELECT FROM todos WHERE id = %[1]d)", id(), id()),
			fmt.Sprintf("DELETE FROM todos WHERE id = %d", id()),
		}[rand.IntN(5)])
	}
	for _, sql := range append(statements, []string{"COMMIT", "COMMIT", "COMMIT", "ROLLBACK"}[rand.IntN(4)]) {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// startWriters returns stir, which returns while the writers are busy, and stop, which lets them finish.
// Their work is rationed so that a fast machine does not make the logs endless.
func (d *database) startWriters() (stir, stop func()) {
	work := make(chan struct{}, 20)
	var writers sync.WaitGroup
	for writer := range stormWriters {
		conn := connect(d.T, d.address)
		writers.Go(func() {
			for range work {
				assert.NoError(d, scribble(d.Context(), conn, writer))
			}
		})
	}
	stir = func() {
		for range cap(work) + 2*stormWriters {
			work <- struct{}{}
		}
	}
	return stir, sync.OnceFunc(func() {
		close(work)
		writers.Wait()
	})
}

// replica holds rows by key. It is strict, so a repeated or missing change fails
// even when later ones would have covered it up.
type replica map[string]map[string]any

func (r replica) apply(t *testing.T, m message) {
	var value, old map[string]any
	require.NoError(t, json.Unmarshal(m.Value, &value))
	operation := m.Headers["operation"]
	require.Equal(t, operation == "insert", r[m.Key] == nil, "%s of %s", operation, m.Key)
	if m.OldValue != nil {
		require.NoError(t, json.Unmarshal(m.OldValue, &old))
		require.Subset(t, r[m.Key], shortBoolean(old))
	}
	switch operation {
	case "insert":
		r[m.Key] = shortBoolean(value)
	case "update":
		maps.Copy(r[m.Key], shortBoolean(value))
	default:
		delete(r, m.Key)
	}
}

func shortBoolean(row map[string]any) map[string]any {
	if done, ok := row["done"].(string); ok {
		row["done"] = done[:1]
	}
	return row
}

func (d *database) truth(filter string) (rows replica) {
	require.NoError(d, d.conn.QueryRow(d.Context(), `SELECT coalesce(json_object_agg(format('"public"."todos"/"%s"', id),
		json_build_object('id', id::text, 'title', title, 'done', left(done::text, 1), 'note', note)), '{}')
		FROM todos WHERE `+filter).Scan(&rows))
	return rows
}

func TestPostgresUnderConcurrentWriters(t *testing.T) {
	d := startPostgres(t, devserver.Config{ChunkBytes: 50_000}, todosSQL)
	stir, stop := d.startWriters()
	defer stop()

	var checks []func()
	repeats := 0
	for round := range stormRounds {
		// The number makes each shape a new one, with a snapshot taken among the writers.
		filter := fmt.Sprintf("%s OR id = %d", []string{"true", "title < 'B'", "done AND note IS NOT NULL"}[round%3], round)
		query := "table=todos&where=" + url.QueryEscape(filter)
		whole := d.follow(query + "&replica=" + []string{"default", "full"}[round%2])
		stir()
		d.ok(d.get(whole.path()))

		log := d.follow(query + "&replica=full&log=changes_only")
		log.offset = "now"
		log.next()
		stir()
		subset := decode[subsetReply](d.harness, d.post(log.path(), `{"where":"true = true"}`))

		checks = append(checks, func() {
			want, fromLog, fromSubset := d.truth(filter), replica{}, replica{}
			for _, m := range whole.catchUp() {
				fromLog.apply(t, m)
			}
			for _, m := range subset.Data {
				fromSubset.apply(t, m)
			}
			for _, m := range log.catchUp() {
				if subset.sees(int(m.Headers["txids"].([]any)[0].(float64))) {
					repeats++
				} else {
					fromSubset.apply(t, m)
				}
			}
			assert.Equal(t, want, fromLog, filter)
			assert.Equal(t, want, fromSubset, filter)
		})
	}
	stop()
	d.run("")
	for _, check := range checks {
		check()
	}
	assert.Positive(t, repeats, "the writers should have overlapped the subsets")
}

//go:build postgres

package devserver_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// chatSQL has no key on members, so that a membership can be there twice.
const chatSQL = `
	CREATE TABLE staff (workspace int4, person text, PRIMARY KEY (workspace, person));
	CREATE TABLE channels (id int4 PRIMARY KEY, workspace int4, open bool);
	CREATE TABLE members (channel int4, person text, topic text);
	CREATE TABLE messages (id int4 PRIMARY KEY, channel int4, topic text, author text, body text);
	CREATE TABLE mutes (channel int4 NOT NULL, topic text NOT NULL);
	CREATE TABLE threads (id int4 PRIMARY KEY, channel int4 NOT NULL, topic text NOT NULL);`

const inAnnsChannels = `channel IN (SELECT channel FROM members WHERE person = 'ann')`

func filtered(table, filter string) string {
	return "table=" + table + "&where=" + url.QueryEscape(filter)
}

// taggedMessage is any entry of a subquery shape's log.
type taggedMessage struct {
	Key     string
	Value   map[string]any
	Headers struct {
		Operation, Event, Control string
		Tags                      []string
		RemovedTags               []string `json:"removed_tags"`
		Active                    []bool   `json:"active_conditions"`
		IsMoveIn                  bool     `json:"is_move_in"`
		TxIDs                     []int
		Patterns                  []struct {
			Pos   int
			Value string
		}
	}
}

type taggedRow struct {
	value  map[string]any
	tags   []string
	active []bool
}

// held reports whether all the conditions of some tag are active.
func (r *taggedRow) held() bool {
	return slices.ContainsFunc(r.tags, func(tag string) bool {
		for position, slot := range strings.Split(tag, "/") {
			if slot != "" && !r.active[position] {
				return false
			}
		}
		return true
	})
}

// tagReader follows a subquery shape by the protocol's rules. It is strict, so a row that
// comes twice, or a change to one that never came, fails at once.
type tagReader struct {
	*follower
	rows map[string]*taggedRow
	// events counts the moves by their names.
	events map[string]int
}

func (d *database) readTagged(query string) *tagReader {
	d.Helper()
	reader := &tagReader{follower: d.follow(query), rows: map[string]*taggedRow{}, events: map[string]int{}}
	reader.sync()
	return reader
}

// sync applies the log up to its head, and returns a line for each new entry.
func (r *tagReader) sync() (lines []string) {
	r.Helper()
	for {
		answer := r.next()
		for _, m := range decode[[]taggedMessage](r.harness, answer) {
			r.apply(m)
			if m.Headers.Control != "up-to-date" {
				lines = append(lines, m.String())
			}
		}
		if upToDate(answer) {
			return lines
		}
	}
}

func (m taggedMessage) String() string {
	switch {
	case m.Headers.IsMoveIn:
		return fmt.Sprint("moved ", m.Value["id"])
	case m.Key != "":
		return fmt.Sprint(m.Headers.Operation, " ", m.Value["id"])
	}
	return m.Headers.Event + m.Headers.Control
}

func (r *tagReader) apply(m taggedMessage) {
	switch {
	case m.Headers.Event != "":
		r.move(m)
	case m.Key != "":
		r.change(m)
	}
}

func (r *tagReader) change(m taggedMessage) {
	require.Equal(r, m.Headers.Operation == "insert", r.rows[m.Key] == nil, "%s in %s", m, r.query)
	if m.Headers.Operation == "delete" {
		delete(r.rows, m.Key)
		return
	}
	if m.Headers.Operation == "insert" {
		r.rows[m.Key] = &taggedRow{value: map[string]any{}}
	}
	row := r.rows[m.Key]
	maps.Copy(row.value, m.Value)
	row.tags = slices.DeleteFunc(row.tags, func(tag string) bool {
		return slices.Contains(m.Headers.RemovedTags, tag) || slices.Contains(m.Headers.Tags, tag)
	})
	require.Empty(r, row.tags, "%s in %s leaves an old tag", m, r.query)
	row.tags = m.Headers.Tags
	row.active = m.Headers.Active
	require.True(r, row.held(), "%s in %s has no reason to be there", m, r.query)
}

func (r *tagReader) move(m taggedMessage) {
	r.events[m.Headers.Event]++
	require.Len(r, m.Headers.TxIDs, 1)
	for key, row := range r.rows {
		for _, pattern := range m.Headers.Patterns {
			matches := func(tag string) bool { return strings.Split(tag, "/")[pattern.Pos] == pattern.Value }
			if slices.ContainsFunc(row.tags, matches) {
				row.active[pattern.Pos] = m.Headers.Event == "move-in"
			}
		}
		if !row.held() {
			delete(r.rows, key)
		}
	}
}

// values returns the reader's rows by their ids.
func (r *tagReader) values() replica {
	values := replica{}
	for _, row := range r.rows {
		values[fmt.Sprint(row.value["id"])] = row.value
	}
	return values
}

// subset returns the rows that the server finds in the whole shape, with their tags.
func (r *tagReader) subset() map[string]*taggedRow {
	rows := map[string]*taggedRow{}
	answer := decode[struct{ Data []taggedMessage }](r.harness, r.post(r.path(), `{"where":"true = true"}`))
	for _, m := range answer.Data {
		rows[m.Key] = &taggedRow{m.Value, m.Headers.Tags, m.Headers.Active}
	}
	return rows
}

// answer returns the rows that Postgres itself finds, by their ids.
func (d *database) answer(table, filter string) (rows replica) {
	d.Helper()
	var text []byte
	sql := fmt.Sprintf(`SELECT coalesce(json_object_agg(id, (SELECT json_object_agg(key, value) FROM json_each_text(to_json(%s)))), '{}')
		FROM %[1]s WHERE %s`, table, filter)
	require.NoError(d, d.conn.QueryRow(d.Context(), sql).Scan(&text))
	require.NoError(d, json.Unmarshal(text, &rows))
	return rows
}

package shapes

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Tags says why a row is in a shape whose filter has a subquery.
type Tags struct {
	// Tags has one tag for each AND-group of the filter.
	Tags []string
	// Active says which of the filter's positions hold for the row.
	Active []bool
}

// Pattern finds the rows that have a tag with a value at a position.
type Pattern struct {
	Position int    `json:"pos"`
	Value    string `json:"value"`
}

// MoveIn says that a subquery has begun to hold for the rows that match some patterns.
type MoveIn struct {
	Patterns []Pattern
	// Rows are those that were not in the shape before, as Snapshot shows them.
	Rows     []pg.Row
	Snapshot pg.Snapshot
}

// Effects is all that one transaction does to a shape, in the order of the log.
type Effects struct {
	MovesOut [][]Pattern
	pg.Transaction
	MovesIn []MoveIn
}

// WithTags returns the shape with tags on every row that it writes.
func (s *Shape) WithTags(tags func(pg.Row) Tags) *Shape {
	tagged := *s
	tagged.tags = tags
	return &tagged
}

// Append adds the effects of one transaction to the shape's log.
func (s *Shape) Append(log *Log, effects Effects) error {
	for _, patterns := range effects.MovesOut {
		if err := log.appendAtHead(moveEvent("move-out", patterns, effects.TxID)); err != nil {
			return err
		}
	}
	if err := s.appendEntries(log, effects.Transaction); err != nil {
		return err
	}
	for _, move := range effects.MovesIn {
		if err := log.appendAtHead(s.moveInMessages(move, effects.TxID)...); err != nil {
			return err
		}
	}
	return nil
}

func moveEvent(event string, patterns []Pattern, txid int64) []byte {
	return fmt.Appendf(nil, `{"headers":{"event":%q,"patterns":%s,"txids":[%d]}}`, event, encodeJSON(patterns), uint32(txid))
}

func (s *Shape) moveInMessages(move MoveIn, txid int64) [][]byte {
	messages := [][]byte{moveEvent("move-in", move.Patterns, txid)}
	if len(move.Rows) == 0 {
		return messages
	}
	encoder := newEncoder(s.table, true)
	for _, row := range move.Rows {
		messages = append(messages, encoder.appendMessage(nil, s.queriedRowMessage(row, []byte(`,"is_move_in":true`))))
	}
	return append(messages, appendSnapshotEnd(nil, move.Snapshot))
}

// appendAtHead adds messages that have no position in Postgres's log. Each takes the offset after the one before.
func (l *Log) appendAtHead(messages ...[]byte) error {
	offset, err := l.Head()
	if err != nil {
		return err
	}
	for _, message := range messages {
		offset = offset.next()
		if err := l.add(offset, message); err != nil {
			return err
		}
	}
	return nil
}

// queriedRowMessage is the insert for a row of a snapshot, a subset or a move-in.
func (s *Shape) queriedRowMessage(row pg.Row, headers []byte) message {
	if s.tags != nil {
		headers = s.tags(row).appendTo(slices.Clip(headers))
	}
	return message{operation: "insert", row: row, columns: s.columns, headers: headers}
}

// tagChange gives tags to the messages that one change has become.
func (s *Shape) tagChange(messages []message, change pg.Change) {
	for i := range messages {
		m := &messages[i]
		tags := s.tags(m.row)
		switch {
		case m.operation == "update":
			m.headers = fmt.Appendf(m.headers, `,"removed_tags":%s`, encodeJSON(s.removedTags(change)))
		case m.operation == "delete" && len(messages) > 1:
			// The delete of a changed key has the tags of both versions of the row.
			tags = s.tags(change.New)
			tags.Tags = append(tags.Tags, s.removedTags(change)...)
		}
		m.headers = tags.appendTo(m.headers)
	}
}

func (s *Shape) removedTags(change pg.Change) []string {
	kept := s.tags(change.New).Tags
	return slices.DeleteFunc(s.tags(change.Old).Tags, func(tag string) bool { return slices.Contains(kept, tag) })
}

func (t Tags) appendTo(headers []byte) []byte {
	return fmt.Appendf(headers, `,"tags":%s,"active_conditions":%s`, encodeJSON(t.Tags), encodeJSON(t.Active))
}

// encodeJSON encodes strings, numbers and booleans, which cannot fail.
func encodeJSON(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

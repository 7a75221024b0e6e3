package shapes

import (
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// lastHeader marks a transaction's final change in a log.
const lastHeader = `,"last":true`

// AppendToLogs adds a transaction to every log that it affects.
func AppendToLogs(tx *sqlfile.Tx, transaction pg.Transaction) error {
	seen := map[pg.Name]bool{}
	for _, change := range transaction.Changes {
		if !seen[change.Table.Name] {
			seen[change.Table.Name] = true
			if err := appendToTable(tx, change.Table, transaction); err != nil {
				return err
			}
		}
	}
	return nil
}

func appendToTable(tx *sqlfile.Tx, table *pg.Table, transaction pg.Transaction) error {
	// A file may hold logs whose filters an earlier version accepted and this one refuses.
	var refused []*Log
	for row, err := range tx.Query(`SELECT id, definition FROM logs WHERE relation = ?`, table.Name.String()) {
		if err != nil {
			return err
		}
		var definition Definition
		if err := row.ColumnJSON(1, &definition); err != nil {
			return err
		}
		log := &Log{id: row.ColumnInt64(0), tx: tx}
		shape, err := Compile(table, definition)
		if err != nil {
			refused = append(refused, log)
			continue
		}
		if err := shape.appendEntries(log, transaction); err != nil {
			return err
		}
	}
	for _, log := range refused {
		if err := log.Delete(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shape) appendEntries(log *Log, transaction pg.Transaction) error {
	encoder := newEncoder(s.table, false)
	var messages []message
	var positions []int
	for i, change := range transaction.Changes {
		if change.Table.Name != s.table.Name {
			continue
		}
		changeMessages := s.messagesFor(change, encoder)
		if s.tags != nil {
			s.tagChange(changeMessages, change)
		}
		// Each change of the transaction has two slots, whichever shapes it is in.
		for slot, m := range changeMessages {
			messages = append(messages, m)
			positions = append(positions, 2*i+slot)
		}
	}
	for i, m := range messages {
		m.headers = fmt.Appendf(m.headers, `,"lsn":"%d","op_position":%d,"txids":[%d]`,
			transaction.LSN, positions[i], uint32(transaction.TxID))
		if i == len(messages)-1 {
			m.headers = append(m.headers, lastHeader...)
		}
		err := log.add(Offset{transaction.LSN, int64(positions[i])}, encoder.appendMessage(nil, m))
		if err != nil {
			return err
		}
	}
	return nil
}

// messagesFor returns the messages that a change becomes in this shape: none, one, or a delete and an insert if the
// key changed.
func (s *Shape) messagesFor(change pg.Change, encoder *encoder) []message {
	wasInShape := change.Old != nil && s.filter(change.Old)
	isInShape := change.New != nil && s.filter(change.New)
	insert := message{operation: "insert", row: change.New, columns: s.columns}
	remove := message{operation: "delete", row: change.Old, columns: s.table.Key}
	if s.definition.FullReplica {
		remove.columns = s.columns
	}
	switch {
	case !wasInShape && !isInShape:
		return nil
	case !wasInShape:
		return []message{insert}
	case !isInShape:
		return []message{remove}
	case !slices.Equal(s.table.KeyOf(change.Old), s.table.KeyOf(change.New)):
		remove.headers = encoder.appendKey([]byte(`,"key_change_to":`), change.New)
		insert.headers = encoder.appendKey([]byte(`,"key_change_from":`), change.Old)
		return []message{remove, insert}
	}
	changed := slices.DeleteFunc(slices.Clone(s.columns), func(i int) bool { return change.Old[i] == change.New[i] })
	switch {
	case len(changed) == 0 && s.tags == nil:
		// Electric sends every update of a row with tags, which may have changed.
		return nil
	case s.definition.FullReplica:
		return []message{{operation: "update", row: change.New, columns: s.columns, old: change.Old, oldColumns: changed}}
	}
	return []message{{operation: "update", row: change.New, columns: slices.Concat(s.table.Key, changed)}}
}

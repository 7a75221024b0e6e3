package shapes

import (
	"fmt"
	"hash/crc32"
	"iter"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

// CreateLog starts the shape's log from rows, the whole table as a snapshot shows it.
// It holds one chunk in memory, and closes it with the message that reaches chunkBytes.
func (s *Shape) CreateLog(tx *sqlfile.Tx, rows iter.Seq2[pg.Row, error], snapshot pg.Snapshot, chunkBytes int) (*Log, error) {
	relation := s.table.Name.String()
	handle := fmt.Sprintf("%d-%d", crc32.ChecksumIEEE([]byte(relation+s.identity)), time.Now().UnixMicro())
	if err := tx.Exec(`INSERT INTO logs (handle, relation, definition) VALUES (?, ?, ?)`, handle, relation, s.identity); err != nil {
		return nil, err
	}
	log, err := FindLogByHandle(tx, handle)
	if err != nil {
		return nil, err
	}
	chunk := chunkWriter{log: log}
	if !s.definition.ChangesOnly {
		if err := s.writeRows(&chunk, rows, chunkBytes); err != nil {
			return nil, err
		}
	}
	chunk.messages = appendSnapshotEnd(appendComma(chunk.messages), snapshot)
	return log, chunk.flush()
}

func appendSnapshotEnd(out []byte, snapshot pg.Snapshot) []byte {
	return fmt.Appendf(out, `{"headers":{"control":"snapshot-end",%s}}`, snapshotFields(snapshot))
}

func (s *Shape) writeRows(chunk *chunkWriter, rows iter.Seq2[pg.Row, error], chunkBytes int) error {
	encoder := newEncoder(s.table, true)
	for row, err := range rows {
		if err != nil {
			return err
		}
		if !s.filter(row) {
			continue
		}
		chunk.messages = encoder.appendMessage(appendComma(chunk.messages), s.queriedRowMessage(row, nil))
		chunk.rows++
		if len(chunk.messages) >= chunkBytes {
			if err := chunk.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

type chunkWriter struct {
	log          *Log
	number, rows int
	messages     []byte
}

func (c *chunkWriter) flush() error {
	err := c.log.tx.Exec(`INSERT INTO chunks VALUES (?, ?, ?, ?)`, c.log.id, c.number, c.rows, c.messages)
	c.number++
	c.rows = 0
	c.messages = c.messages[:0]
	return err
}

// appendComma appends the comma that the next message needs, unless the list is empty.
func appendComma(messages []byte) []byte {
	if len(messages) == 0 {
		return messages
	}
	return append(messages, ',')
}

package shapes

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// Chunk is the part of a log that one response carries.
type Chunk struct {
	// messages are JSON objects with commas between them.
	messages []byte
	// Changes counts the messages that are inserts, updates or deletes.
	Changes int
	// End is the offset to ask for next.
	End Offset
}

// EmptyChunk returns what follows an offset in a log that has nothing more. The offset must not be before the
// snapshot's last chunk.
func EmptyChunk(after Offset) Chunk {
	if afterSnapshot.After(after) {
		return Chunk{End: afterSnapshot}
	}
	return Chunk{End: after}
}

// InSnapshot reports whether the chunk is a part of the snapshot.
func (c *Chunk) InSnapshot() bool { return afterSnapshot.After(c.End) }

// RemoveLastHeaders takes the last header off every change. No row can hold the same bytes, because its values are
// strings or null, and the quotes within a string are escaped.
func (c *Chunk) RemoveLastHeaders() {
	c.messages = bytes.ReplaceAll(c.messages, []byte(lastHeader), nil)
}

// Empty reports whether the chunk has no messages.
func (c *Chunk) Empty() bool { return len(c.messages) == 0 }

// MarkUpToDate ends the chunk with an up-to-date message.
func (c *Chunk) MarkUpToDate(lsn int64) {
	c.messages = fmt.Appendf(appendComma(c.messages), `{"headers":{"control":"up-to-date","global_last_seen_lsn":"%d"}}`, lsn)
}

// JSON returns the messages as an array.
func (c *Chunk) JSON() []byte {
	body := make([]byte, 0, len(c.messages)+2)
	return append(append(append(body, '['), c.messages...), ']')
}

// Events returns the messages as server-sent events.
func (c *Chunk) Events() (events []byte) {
	var messages []json.RawMessage
	_ = json.Unmarshal(c.JSON(), &messages) // this package wrote them
	for _, message := range messages {
		events = fmt.Appendf(events, "data: %s\n\n", message)
	}
	return events
}

// Head returns the offset of the log's end.
func (l *Log) Head() (Offset, error) {
	head := afterSnapshot
	_, err := l.tx.First(func(row *sqlite3.Stmt) { head = Offset{row.ColumnInt64(0), row.ColumnInt64(1)} },
		`SELECT lsn, op FROM entries WHERE log = ? ORDER BY lsn DESC, op DESC LIMIT 1`, l.id)
	return head, err
}

// Read returns the chunk that follows an offset: the snapshot's next one or,
// when there is none, changes up to the one that reaches chunkBytes.
func (l *Log) Read(after Offset, chunkBytes int) (Chunk, error) {
	inSnapshot := afterSnapshot.After(after)
	if !inSnapshot {
		return l.readChanges(after, chunkBytes)
	}
	var chunk Chunk
	if after != Start {
		chunk.End.Op = after.Op + 1
	}
	found, err := l.tx.First(func(row *sqlite3.Stmt) {
		chunk.Changes = row.ColumnInt(0)
		chunk.messages = row.ColumnBlob(1, nil)
	}, `SELECT rows, messages FROM chunks WHERE log = ? AND number = ?`, l.id, chunk.End.Op)
	if found || err != nil {
		return chunk, err
	}
	return l.readChanges(afterSnapshot, chunkBytes)
}

func (l *Log) readChanges(after Offset, chunkBytes int) (Chunk, error) {
	const query = `SELECT lsn, op, message FROM entries WHERE log = ? AND (lsn, op) > (?, ?) ORDER BY lsn, op`
	chunk := Chunk{End: after}
	for row, err := range l.tx.Query(query, l.id, after.LSN, after.Op) {
		if err != nil {
			return Chunk{}, err
		}
		chunk.End = Offset{row.ColumnInt64(0), row.ColumnInt64(1)}
		entry := row.ColumnRawBlob(2)
		chunk.messages = append(appendComma(chunk.messages), entry...)
		if isChange(entry) {
			chunk.Changes++
		}
		if len(chunk.messages) >= chunkBytes {
			break
		}
	}
	return chunk, nil
}

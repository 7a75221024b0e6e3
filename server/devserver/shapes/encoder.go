package shapes

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// encoder writes change messages. It appends to byte slices because a snapshot
// spends most of its time here.
//
// Electric writes some values, and the table's name in keys, one way in snapshots
// and another in changes. So does the encoder, so that a client which relies on one form fails here too.
type encoder struct {
	table          *pg.Table
	snapshotFormat bool
	keyPrefix      string
	relation       []byte
	// key is scratch space.
	key []byte
}

var (
	snapshotNames = strings.NewReplacer(`"`, `""`)
	changeNames   = strings.NewReplacer(".", "..", "/", "//")
)

func newEncoder(table *pg.Table, snapshot bool) *encoder {
	names := changeNames
	if snapshot {
		names = snapshotNames
	}
	schema, name := table.Name.Schema, table.Name.Table
	return &encoder{
		table:          table,
		snapshotFormat: snapshot,
		keyPrefix:      `"` + names.Replace(schema) + `"."` + names.Replace(name) + `"`,
		relation:       fmt.Appendf(nil, `,"relation":[%s,%s]`, appendString(nil, schema), appendString(nil, name)),
	}
}

// message is one change to a shape's rows.
type message struct {
	operation string
	row       pg.Row
	columns   []int
	// old and oldColumns make old_value.
	old        pg.Row
	oldColumns []int
	// headers are further members of the headers object, each after a comma.
	headers []byte
}

func (e *encoder) appendMessage(out []byte, m message) []byte {
	out = e.appendKey(append(out, `{"key":`...), m.row)
	out = e.appendValues(append(out, `,"value":`...), m.row, m.columns)
	if m.old != nil {
		out = e.appendValues(append(out, `,"old_value":`...), m.old, m.oldColumns)
	}
	out = appendString(append(out, `,"headers":{"operation":`...), m.operation)
	out = append(append(out, e.relation...), m.headers...)
	return append(out, "}}"...)
}

// isChange reports whether a message is an insert, update or delete, rather than an event or a control message.
func isChange(message []byte) bool { return bytes.HasPrefix(message, []byte(`{"key":`)) }

func (e *encoder) appendKey(out []byte, row pg.Row) []byte {
	e.key = append(e.key[:0], e.keyPrefix...)
	for _, column := range e.table.Key {
		if !row[column].Valid {
			e.key = append(e.key, "/_"...)
			continue
		}
		e.key = append(e.key, `/"`...)
		e.key = append(e.key, strings.ReplaceAll(e.text(row, column), "/", "//")...)
		e.key = append(e.key, '"')
	}
	return appendString(out, string(e.key))
}

func (e *encoder) appendValues(out []byte, row pg.Row, columns []int) []byte {
	out = append(out, '{')
	for i, column := range columns {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, e.table.Columns[column].Name), ':')
		if row[column].Valid {
			out = appendString(out, e.text(row, column))
		} else {
			out = append(out, "null"...)
		}
	}
	return append(out, '}')
}

func (e *encoder) text(row pg.Row, column int) string {
	text := row[column].Text
	if !e.snapshotFormat {
		return text
	}
	return e.table.Columns[column].Type.CastToText(text)
}

// appendString writes valid UTF-8 as a JSON string.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	plain := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(append(out, text[plain:i]...), '\\', c)
			plain = i + 1
		case c < ' ':
			out = fmt.Appendf(append(out, text[plain:i]...), `\u%04x`, c)
			plain = i + 1
		}
	}
	return append(append(out, text[plain:]...), '"')
}

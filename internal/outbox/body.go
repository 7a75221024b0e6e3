package outbox

import (
	"slices"

	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/table"
)

var verbs = map[table.Verb]string{table.Upsert: "insert", table.Update: "update", table.Delete: "delete"}

// AppendOp appends an op as it stands in an upload's list. A write's upsert is an insert.
func AppendOp(dst []byte, d *table.Declaration, op table.Op) []byte {
	values := op.Row
	if op.Verb != table.Upsert {
		values = slices.Clone(values)
		for _, column := range d.Key {
			values[column] = table.Value{}
		}
	}
	dst = scan.AppendText(append(dst, `{"collection":`...), d.Name)
	dst = scan.AppendText(append(dst, `,"op":`...), verbs[op.Verb])
	dst = d.AppendObject(append(dst, `,"key":`...), d.KeyOf(op.Row), table.Type.AppendForServer)
	dst = d.AppendObject(append(dst, `,"values":`...), values, table.Type.AppendForServer)
	return append(dst, '}')
}

// Body returns what the app's upload function is given, as JSON.
func (e Entry) Body() []byte {
	body := scan.AppendText([]byte(`{"v":1,"id":`), e.ID)
	return append(body, `,"meta":`+e.Meta+`,"ops":`+e.Ops+`}`...)
}

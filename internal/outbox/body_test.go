package outbox

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/scan"
)

func TestBodiesHaveTheirExactText(t *testing.T) {
	const plain = `{"collection":"tasks","op":"delete","key":{"id":1},"values":{}`
	key := scan.Object{{Name: "id", JSON: "1"}}
	op := Op{Collection: "tasks", Verb: "delete", Key: key}
	withAll := op
	withAll.Changes, withAll.Expect, withAll.Refs = key, key, key
	for want, content := range map[string]Content{
		// Servers may compare a repeated upload with the first, so version 1 must stay as it was released.
		`{"v":1,"id":"w","meta":[1],"ops":[` + plain + `},` + plain + `}]}`: {Ops: []Op{op, op}, Args: "null"},

		`{"v":2,"id":"w","meta":[1],"ops":[` + plain + `,"changes":{"id":1},"expect":{"id":1},"refs":{"id":1}}]}`: {Ops: []Op{withAll}, IsVersion2: true},

		`{"v":2,"id":"w","meta":[1],"action":"a\"","args":{},"ops":[]}`: {Action: `a"`, Args: "{}"},
	} {
		assert.Equal(t, want, Entry{ID: "w", Meta: "[1]", Content: content.Encode()}.Body())
	}
}

func TestContentIsDecodedAsItWas(t *testing.T) {
	values := rapid.SampledFrom([]string{"null", "1.50", "9007199254740993", `"\"}"`, `{"ops": [{}]}`, "{}", "[]"})
	fields := rapid.Custom(func(t *rapid.T) scan.Field {
		return scan.Field{Name: rapid.String().Draw(t, "name"), JSON: values.Draw(t, "value")}
	})
	objects := rapid.OneOf(rapid.Just[[]scan.Field](nil), rapid.SliceOfN(fields, 1, 3))
	ops := rapid.Custom(func(t *rapid.T) Op {
		return Op{
			Collection: rapid.String().Draw(t, "collection"),
			Verb:       "update",
			Key:        objects.Draw(t, "key"),
			Values:     objects.Draw(t, "values"),
			Changes:    objects.Draw(t, "changes"),
			Expect:     objects.Draw(t, "expect"),
			Refs:       objects.Draw(t, "refs"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		content := Content{Ops: rapid.SliceOfN(ops, 1, 3).Draw(t, "ops"), IsVersion2: rapid.Bool().Draw(t, "is version 2")}
		if content.IsVersion2 && rapid.Bool().Draw(t, "has an action") {
			content.Action = rapid.StringN(1, -1, -1).Draw(t, "action")
			content.Args = values.Draw(t, "args")
		}
		entry := Entry{ID: "w", Meta: "null", Content: content.Encode()}
		decoded, err := entry.DecodeContent()
		require.NoError(t, err)
		assert.Equal(t, content, decoded)
		assert.True(t, json.Valid([]byte(entry.Body())))
	})
}

package upload_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/upload"
)

// op returns an op whose other fields are given as JSON, such as `"values":{}`.
func op(kind, collection, key, fields string) string {
	return fmt.Sprintf(`{"op":%q,"collection":%q,"key":%s,%s}`, kind, collection, key, fields)
}

func body(version int, id string, ops ...string) string {
	return fmt.Sprintf(`{"v":%d,"id":%q,"meta":null,"ops":[%s]}`, version, id, strings.Join(ops, ","))
}

func TestMalformedWritesAreRefused(t *testing.T) {
	update := func(version int, fields string) string {
		return body(version, "a", op("update", "items", `{"id":1}`, fields))
	}
	for given, want := range map[string]string{
		`7`:                                  "must be a JSON object",
		"{\"v\":1,\"id\":\"\xff\"}":          "UTF-8",
		body(3, "a"):                         "version 1 or 2",
		`{"V":1,"id":"a","ops":[]}`:          "version 1 or 2",
		body(2, ""):                          "id must be",
		`{"v":2,"id":"a","ops":{}}`:          "not an array",
		body(2, "a", `null`):                 "an op must be a JSON object",
		update(1, `"changes":{}`):            "changes needs a write of version 2",
		update(1, `"expect":{"n":1}`):        "expect needs a write of version 2",
		update(1, `"refs":{}`):               "refs needs a write of version 2",
		update(2, `"unless":{}`):             `no field "unless"`,
		update(2, `"Values":{}`):             `no field "Values"`,
		update(2, `"expect":null`):           "wrong type",
		update(2, `"changes":{"n":1}`):       "wrong type",
		update(2, `"changes":{"n":{}}`):      "exactly one change",
		`{"v":2,"id":"a","args":1,"ops":[]}`: "name of an action",

		`{"v":1,"id":"a","action":"x","ops":[]}`:                          "version 2",
		update(2, `"changes":{"n":{"times":2}}`):                          `no change "times"`,
		update(2, `"changes":{"n":{"add":[],"remove":[]}}`):               "exactly one change",
		update(2, `"changes":{"n":{"increment":null}}`):                   "must be a number",
		update(2, `"changes":{"n":{"add":["a", null ]}}`):                 "without nulls",
		update(2, `"changes":{"n":{"remove":"a"}}`):                       "needs an array",
		update(2, `"changes":{"n":{"merge":[]}}`):                         "needs an object",
		update(2, `"values":{"n":1},"changes":{"n":{"increment":1}}`):     "both values and changes",
		body(1, "a", op("upsert", "items", `{}`, `"values":{}`)):          `no op "upsert" in version 1`,
		body(2, "a", op("upsert", "items", `{}`, `"expect":{}`)):          "only an update or a delete",
		body(2, "a", op("delete", "items", `{}`, `"changes":{}`)):         "only an update can",
		body(2, "a", op("insert", "items", `{"id":null}`, `"values":{}`)): "a number or a string",
	} {
		write, err := upload.ParseWrite(json.RawMessage(given))
		refusal := cmp.Or(err, write.Malformed)
		assert.ErrorContains(t, refusal, want, given)
		assert.ErrorAs(t, refusal, new(upload.Refusal), given)
	}
}

func TestTemporaryKeysAreReplacedWithinAWrite(t *testing.T) {
	const toList = `"refs":{"list":{"collection":"lists","column":"id"}}`
	write, err := upload.ParseWrite(json.RawMessage(body(2, "a",
		op("insert", "lists", `{"id":-1}`, `"values":{}`),
		op("insert", "items", `{"list":"-1","id":-1}`, `"values":{"list":-1,"n":-1},`+toList),
		op("update", "items", `{"list":5,"id":"-1"}`, `"values":{},"expect":{"id":-1,"list":-1},`+toList),
		op("delete", "other", `{"id":-1}`, `"values":{}`))))
	require.NoError(t, err)
	var seen []string
	keys, err := write.EachOp(func(op upload.Op) (upload.Fields, error) {
		seen = append(seen, fmt.Sprintf("%s %s %s", op.Key, op.Values, op.Expect))
		return upload.Fields{"id": json.RawMessage(fmt.Sprint(10 * len(seen)))}, nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"map[id:-1] map[] map[]",
		"map[id:-1 list:10] map[list:10 n:-1] map[]",
		"map[id:20 list:5] map[] map[id:20 list:10]",
		"map[id:-1] map[] map[]",
	}, seen)
	encoded, err := json.Marshal(keys)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"collection":"lists","from":{"id":-1},"to":{"id":10}},
		{"collection":"items","from":{"list":"-1","id":-1},"to":{"list":10,"id":20}}]`, string(encoded))
}

package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValuesForAServerSurviveBeingParsedByJavaScript(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"float8", "-0", `"-0"`},
		{"float4[]", "{-0,0,NaN,NULL}", `["-0",0,"NaN",null]`},
		{"int4", "-7", `-7`},
		{"int8", "9007199254740993", `"9007199254740993"`},
		{"jsonb", `{"a":1}`, `{"a":1}`},
		{"date", "0044-03-15 BC", `"0044-03-15 BC"`},
	} {
		typ := typeOf(t, c.typ)
		assert.Equal(t, c.want, string(typ.AppendForServer(nil, parsed(t, typ, c.text))), c.typ)
	}
}

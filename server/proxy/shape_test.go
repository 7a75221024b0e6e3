package proxy_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDefinitions(t *testing.T) {
	claims := jwt.MapClaims{"sub": "a", "https://example.com/role": "admin", "app": map[string]any{"team": "web"}}
	for fields, want := range map[string]url.Values{
		``:                                   {},
		`, "columns": ["id", "a,\"B"]`:       {"columns": {`"id","a,""B"`}, "queryable_columns": {`"id","a,""B"`}},
		`, "queryable_columns": ["id", "a"]`: {"queryable_columns": {`"id","a"`}},
		`, "columns": ["id"], "queryable_columns": ["id", "a"]`: {"columns": {`"id"`}, "queryable_columns": {`"id","a"`}},
		`, "where": "a = $2 OR b IN ($1, $2, $3)", "claims": ["sub", ["app", "team"], "https://example.com/role"]`: {
			"where": {"(a = $2 OR b IN ($1, $2, $3)) AND true = true"}, "params[1]": {"a"}, "params[2]": {"web"}, "params[3]": {"admin"},
		},
	} {
		r := newRig(t, settings{"SHAPES": `{"s": {"table": "app.t"` + fields + `}}`})
		// Where a shape sets no filter or columns, the caller still may not.
		r.get("/shapes/s?where=x&columns=x&queryable_columns=x&params[4]=x", "Authorization", bearer(claims))
		want["table"], want["secret"] = []string{"app.t"}, []string{electricSecret}
		require.Len(t, r.asked, 1, fields)
		assert.Equal(t, want, r.asked[0].URL.Query(), fields)
	}
}

func TestAFilterWithAnORGetsAnANDAsItsRoot(t *testing.T) {
	for where, hasOR := range map[string]bool{
		`a = $1 OR b`:            true,
		`((a = $1 or b))`:        true,
		`(a = $1)Or(b)`:          true,
		"a = $1\n\toR\nb":        true,
		`a = $1 AND 'x'=b OR"c"`: true,
		`a IN (SELECT a FROM members WHERE id = $1) OR b`: true,

		// A changed text is another shape, which every client would load again.
		`a = $1`: false,
		`a IN (SELECT a FROM members WHERE id = $1)`:   false,
		`"or" = $1 AND b = 'this or that'`:             false,
		`color = $1 AND origin AND a_or_b AND x1or`:    false,
		`éor = $1 AND oré AND or1 AND _or AND "a""or"`: false,
	} {
		shapes := map[string]any{"notes": map[string]any{"table": "t", "where": where, "claims": []string{"sub"}}}
		r := newRig(t, settings{"SHAPES": string(must(json.Marshal(shapes)))})
		r.get(notes)

		want := "(" + where + ")"
		if hasOR {
			want += " AND true = true"
		}
		require.Len(t, r.asked, 1, where)
		assert.Equal(t, want, r.asked[0].URL.Query().Get("where"))
	}
}

func TestClaimsBecomeParameters(t *testing.T) {
	for want, value := range map[string]any{
		"a' OR true --&table=t":       "a' OR true --&table=t",
		"9007199254740993":            int64(9007199254740993),
		"false":                       false,
		"{}":                          []any{},
		`{"a\",\"b","NULL","\\","7"}`: []any{`a","b`, "NULL", `\`, 7},
	} {
		r := newRig(t, nil)
		r.get(notes, "Authorization", bearer(jwt.MapClaims{"sub": value}))
		require.Len(t, r.asked, 1, want)
		query := r.asked[0].URL.Query()
		assert.Equal(t, want, query.Get("params[1]"))
		assert.Equal(t, "(owner = $1 OR shared) AND true = true", query.Get("where"))
	}
}

func TestAnUnusableClaimGets403(t *testing.T) {
	for name, app := range map[string]any{
		"no parent":        nil,
		"a string parent":  "web",
		"missing":          map[string]any{},
		"null":             map[string]any{"team": nil},
		"empty":            map[string]any{"team": ""},
		"an object":        map[string]any{"team": map[string]any{}},
		"a list with null": map[string]any{"team": []any{"web", nil}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, settings{"SHAPES": `{"notes": {"table": "t", "where": "a = $1", "claims": [["app", "team"]]}}`})
			r.refused(t, r.get(notes, "Authorization", bearer(jwt.MapClaims{"app": app})), http.StatusForbidden, "app.team")
		})
	}
}

package proxy_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// definition is what Electric must be asked for the user "a", whatever they send.
var definition = url.Values{
	"table": {"notes"}, "where": {"(owner = $1 OR shared) AND true = true"}, "params[1]": {"a"},
	"columns": {`"id","owner"`}, "queryable_columns": {`"id","owner"`}, "secret": {electricSecret},
}

func TestOnlyListedParametersPass(t *testing.T) {
	const log = "offset=0_0&handle=h&live=true&live_sse=true&experimental_live_sse=true&cursor=&expired_handle=e&cache-buster=c&log=changes_only&replica=full"
	const subset = "subset__params={}&subset__order_by=id&subset__limit=1&subset__offset=2&subset__where_expr=w&subset__order_by_expr=o"
	for given, passed := range map[string]string{
		log:    log,
		subset: subset,
		"table=t&where=true&params[1]=b&params[2]=b&params=b&columns=c&queryable_columns=c":  "",
		"secret=s&api_secret=s&experimental_compaction=true&subset[where]=x&subset__table=t": "",
		"Offset=1&offset[table]=t":               "",
		"cursor=%26table%3Dt%23":                 "cursor=%26table%3Dt%23",
		"subset__where=":                         "subset__where=",
		"subset__where=a&subset__where=b)+OR+(c": "subset__where=(a)",
	} {
		r := newRig(t, nil)
		r.get("/shapes/notes?" + given)
		want := must(url.ParseQuery(passed))
		maps.Copy(want, definition)
		require.Len(t, r.asked, 1, given)
		assert.Equal(t, want.Encode(), r.asked[0].URL.RawQuery, given)
	}
}

func TestOnlyTheSettingNamesTheSource(t *testing.T) {
	for setting, want := range map[string][]string{"": nil, "ours &1": {"ours &1"}} {
		r := newRig(t, settings{"ELECTRIC_SOURCE_ID": setting})
		r.get(notes)
		r.get(notes + "&source_id=theirs&source%5Fid=theirs&cursor=%26source_id%3Dtheirs")
		r.send(http.MethodPost, notes+"&source_id=theirs", `{"source_id": "theirs"}`)

		require.Len(t, r.asked, 3)
		for i, asked := range r.asked {
			assert.Equal(t, want, asked.URL.Query()["source_id"])
			assert.Equal(t, electricSecret, asked.URL.Query().Get("secret"))
			assert.NotContains(t, r.bodies[i], "theirs")
		}
	}
}

func TestOnlyTheValidatorPassesOfTheHeaders(t *testing.T) {
	r := newRig(t, nil)
	r.get(notes, "Cookie", "session=1", "Accept-Encoding", "br", "X-Forwarded-Host", "x", "If-None-Match", `"a", "b"`)
	require.Len(t, r.asked, 1)
	assert.Equal(t, http.Header{"If-None-Match": {`"a", "b"`}}, r.asked[0].Header)
}

func TestBodiesAreRebuilt(t *testing.T) {
	const rest = `"params": {"1": 9007199254740993}, "order_by": "id", "limit": 1, "offset": 2, "where_expr": {"a": 1}, "order_by_expr": []`
	for given, want := range map[string]string{
		``:                              `{}`,
		`null`:                          `{}`,
		`{"where": null}`:               `{}`,
		`{"where": "a", ` + rest + `}`:  `{"where": "(a)", ` + rest + `}`,
		`{"where": "a)", "where": "b"}`: `{"where": "(b)"}`,
		`{"table": "t", "params[1]": "b", "columns": "c", "WHERE": "a", "subset": {"where": "a"}, "subset__where": "a"}`: `{}`,
	} {
		r := newRig(t, nil)
		r.send(http.MethodPost, "/shapes/notes", given)
		require.Len(t, r.asked, 1, given)
		assert.JSONEq(t, want, r.bodies[0])
		assert.Equal(t, strings.Contains(given, "9007199254740993"), strings.Contains(r.bodies[0], "9007199254740993"))
		assert.Equal(t, definition, r.asked[0].URL.Query())
		assert.Equal(t, "POST application/json", r.asked[0].Method+" "+r.asked[0].Header.Get("Content-Type"))
	}
}

func TestBadRequests(t *testing.T) {
	for name, c := range map[string]struct {
		method, target, body string
		status               int
		message              string
	}{
		"DELETE":              {"DELETE", notes, "", 405, "GET or POST"},
		"an unknown shape":    {"GET", "/shapes/other", "", 404, "no such shape"},
		"Electric's route":    {"GET", "/v1/shape?table=notes", "", 404, "no such shape"},
		"a longer path":       {"GET", "/shapes/notes/../../v1/health", "", 404, "no such shape"},
		"a semicolon":         {"GET", notes + ";table=t", "", 400, "malformed"},
		"a list":              {"POST", notes, `[]`, 400, "JSON object"},
		"two objects":         {"POST", notes, `{}{"table": "t"}`, 400, "JSON object"},
		"a clause in a list":  {"POST", notes, `{"where": ["a) OR (b"]}`, 400, "must be a string"},
		"a POST's URL":        {"POST", notes + "&subset__where=a)", `{}`, 400, "parenthesis"},
		"not UTF-8":           {"GET", notes + "&subset__where=%bf%27a%27", "", 400, "UTF-8"},
		"a body not in UTF-8": {"POST", notes, "{\"where\": \"\xbf\"}", 400, "UTF-8"},
		"a long clause":       {"POST", notes, `{"where": "` + strings.Repeat("a", 1<<20+1) + `"}`, 400, "over 1024 KiB"},
		"too large":           {"POST", notes, strings.Repeat(" ", 4<<20+1), 413, "over 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil)
			r.refused(t, r.send(c.method, c.target, c.body), c.status, c.message)
		})
	}
	r := newRig(t, nil)
	r.refused(t, r.get("/shapes/other", "Authorization", ""), http.StatusUnauthorized, "token")
}

func TestSubsetClauses(t *testing.T) {
	for clause, problem := range map[string]string{
		`a = $1 OR (b IN ($2, $10) AND NOT c)`: "",
		`"a)""--" = ')'' /* $$ ;'`:             "",
		`a LIKE 'x\_y' AND b - -1 > 2 * 3 / 4`: "",
		`"it's" = 'é"'`:                        "",
		`true) OR (true`:                       "did not open",
		`(true`:                                "parenthesis that is not closed",
		`a = '(') OR (b = ')'`:                 "did not open",
		`"(" = 1) OR (")" = 1`:                 "did not open",
		`a = 'it''s`:                           "quote that is not closed",
		`"a = 1`:                               "quote that is not closed",
		"true --(\n) OR (true --)\n":           "comment",
		`true /*(*/ ) OR ( true /*)*/`:         "comment",
		`a = E'\'(') OR (a = E')\''`:           "backslash",
		`a = $$($$) OR (a = $$)$$`:             "no placeholder",
		`a = $q$($q$) OR (a = $q$)$q$`:         "no placeholder",
		`true; SELECT 1`:                       "semicolon",
		"(true\x00)":                           "NUL",
	} {
		for _, key := range []string{"where", "order_by"} {
			t.Run(key+" "+clause, func(t *testing.T) {
				r := newRig(t, nil)
				get := r.get(notes + "&subset__" + key + "=" + url.QueryEscape(clause))
				post := r.send(http.MethodPost, notes, string(must(json.Marshal(map[string]string{key: clause}))))
				if problem == "" {
					require.Len(t, r.asked, 2)
					return
				}
				r.refused(t, get, http.StatusBadRequest, problem)
				r.refused(t, post, http.StatusBadRequest, problem)
				// A client tells a refused subset from a refused shape by this, as with Electric's own errors.
				assert.Contains(t, post.Body.String(), `"errors":{"subset":{"`+key+`":["`)
			})
		}
	}
}

func FuzzNoRequestChangesTheDefinition(f *testing.F) {
	f.Add("offset=-1&table=t&subset__where=a", `{"where": "a = $1", "params": {"1": "b"}, "table": "t"}`)
	f.Add("params[1]=b&cursor=%26where%3Dtrue", `{"order_by": "\"a\" DESC", "limit": 1}`)
	f.Fuzz(func(t *testing.T, query, body string) {
		r := newRig(t, nil)
		request := newRequest(http.MethodPost, "/shapes/notes", body)
		request.URL.RawQuery = query
		r.proxy.ServeHTTP(httptest.NewRecorder(), request)
		if len(r.asked) == 0 {
			return
		}
		asked := r.asked[0].URL.Query()
		for name, want := range definition {
			require.Equal(t, want, asked[name])
		}
		var keys map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(r.bodies[0]), &keys))
		for key := range keys {
			require.Contains(t, []string{"where", "params", "order_by", "limit", "offset", "where_expr", "order_by_expr"}, key)
		}
	})
}

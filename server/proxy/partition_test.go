package proxy_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/proxy"
)

// partitioned has a parameter that a claim limits, and one that may have any value.
var partitioned = settings{"SHAPES": `{"posts": {"table": "posts", "where": "owner = $1 OR shared", "claims": ["sub"], "partitions": {
	"room": {"column": "room_id", "claim": ["app", "rooms"]}, "day": {"column": "day"}}}}`}

func memberOf(rooms any) string {
	return bearer(jwt.MapClaims{"sub": "a", "app": map[string]any{"rooms": rooms}})
}

// partitionDefinition is what Electric must be asked for the user "a".
func partitionDefinition(day, room string) url.Values {
	return url.Values{
		"table":     {"posts"},
		"where":     {`(owner = $1 OR shared) AND true = true AND "day" = $2 AND "room_id" = $3`},
		"params[1]": {"a"},
		"params[2]": {day},
		"params[3]": {room},
		"secret":    {electricSecret},
	}
}

func TestWrongPartitionsAreNamed(t *testing.T) {
	for partitions, want := range map[string]string{
		`{}`:             "partitions is empty",
		`["room"]`:       "cannot unmarshal array",
		`{"room": {}}`:   `"room" needs a column`,
		`{"room": null}`: `"room" needs a column`,
		`{"room": {"column": "c", "claims": "r"}}`: `unknown field "claims"`,
		`{"room": {"column": "c", "claim": ""}}`:   "a claim is a name",
		`{"room": {"column": "c", "claim": null}}`: "a claim is a name",
		`{"room": {"column": "c", "claim": []}}`:   "a claim is a name",
		`{"offset": {"column": "c"}}`:              `a parameter named "offset"`,
		`{"subset__where": {"column": "c"}}`:       `a parameter named "subset__where"`,
		`{"params[1]": {"column": "c"}}`:           `a parameter named "params[1]"`,
	} {
		_, err := proxy.New(settings{"SHAPES": `{"s": {"table": "t", "partitions": ` + partitions + `}}`}.getenv, nil)
		assert.ErrorContains(t, err, want, partitions)
	}
}

func TestAPartitionIsJoinedToTheWholeFilter(t *testing.T) {
	for fields, want := range map[string]url.Values{
		``:                    {"where": {`"a ""b" = $1`}, "params[1]": {"7"}},
		`, "where": "a OR b"`: {"where": {`(a OR b) AND true = true AND "a ""b" = $1`}, "params[1]": {"7"}},
		`, "where": "id IN (SELECT id FROM members WHERE who = $1)", "claims": ["sub"]`: {
			"where": {`(id IN (SELECT id FROM members WHERE who = $1)) AND "a ""b" = $2`}, "params[1]": {"a"}, "params[2]": {"7"},
		},
	} {
		r := newRig(t, settings{"SHAPES": `{"s": {"table": "t", "partitions": {"room": {"column": "a \"b"}}` + fields + `}}`})
		r.get("/shapes/s?room=7&where=true&params[1]=b&params[2]=b")
		want["table"], want["secret"] = []string{"t"}, []string{electricSecret}
		require.Len(t, r.asked, 1, fields)
		assert.Equal(t, want, r.asked[0].URL.Query(), fields)
	}
}

func TestARequestMustNameOnePartition(t *testing.T) {
	for query, message := range map[string]string{
		"day=1":               `needs the parameter \"room\" once`,
		"day=1&Room=7":        `needs the parameter \"room\" once`,
		"day=1&room=7&room=7": `needs the parameter \"room\" once`,
		"room=7":              `needs the parameter \"day\" once`,
		"room=7&day=%00":      "with no NUL",
		"room=7&day=%ff":      "must be UTF-8",
		"room=7&day=1;room=8": "malformed",

		"room=7&day=" + strings.Repeat("x", 1025): "at most 1024 bytes",
	} {
		r := newRig(t, partitioned)
		r.refused(t, r.get("/shapes/posts?"+query, "Authorization", memberOf(7)), http.StatusBadRequest, message)
	}
}

func TestAClaimListsThePartitionsAsTheyAreSpelt(t *testing.T) {
	for _, c := range []struct {
		rooms     any
		room      string
		isAllowed bool
	}{
		{[]any{6, 7}, "7", true},
		{[]any{nil, "7"}, "7", true},
		{7, "7", true},
		{"a b", "a b", true},
		{true, "true", true},
		{int64(9007199254740993), "9007199254740993", true},
		{int64(9007199254740993), "9007199254740992", false},
		{[]any{6, 7}, "8", false},
		{[]any{6, 7}, "07", false},
		{json.Number("7.0"), "7", false},
		{"6,7", "7", false},
		{[]any{[]any{7}}, "7", false},
		{map[string]any{"7": true}, "7", false},
		{[]any{}, "7", false},
		{[]any{""}, "", false},
		{nil, "", false},
	} {
		r := newRig(t, partitioned)
		answer := r.get("/shapes/posts?day=1&room="+url.QueryEscape(c.room), "Authorization", memberOf(c.rooms))
		if !c.isAllowed {
			r.refused(t, answer, http.StatusForbidden, "app.rooms")
			continue
		}
		require.Len(t, r.asked, 1, c)
		assert.Equal(t, partitionDefinition("1", c.room), r.asked[0].URL.Query())
	}
}

func TestOnlyTheAddressNamesThePartitionOfAPostedSubset(t *testing.T) {
	const body = `{"where": "id = $1 OR true", "params": {"1": "5"}, "room": "8", "params[3]": "8"}`
	r := newRig(t, partitioned)
	member := memberOf([]any{7, 8})
	r.refused(t, r.send(http.MethodPost, "/shapes/posts?day=1", body, "Authorization", member), http.StatusBadRequest, "room")

	r.send(http.MethodPost, "/shapes/posts?day=1&room=7", body, "Authorization", member)
	require.Len(t, r.asked, 1)
	assert.Equal(t, partitionDefinition("1", "7"), r.asked[0].URL.Query())
	assert.JSONEq(t, `{"where": "(id = $1 OR true)", "params": {"1": "5"}}`, r.bodies[0])
}

func FuzzAPartitionOnlyNarrowsTheShape(f *testing.F) {
	f.Add("7", "1", "offset=-1", `{}`)
	f.Add("a&b", "' OR true --&params[1]=b", "where=true&params[3]=8&params[4]=x", `{"where": "a", "room": "8"}`)
	f.Add("8", "", "", ``)
	f.Add("7", "%00", "room=8", `null`)
	r := newRig(f, partitioned)
	rooms := []any{"7", "a&b"}
	member := memberOf(rooms)
	f.Fuzz(func(t *testing.T, room, day, rest, body string) {
		r.asked, r.bodies = nil, nil
		request := newRequest(http.MethodPost, "/shapes/posts", body, "Authorization", member)
		request.URL.RawQuery = url.Values{"room": {room}, "day": {day}}.Encode() + "&" + rest
		answer := httptest.NewRecorder()
		r.proxy.ServeHTTP(answer, request)
		if len(r.asked) == 0 {
			require.Contains(t, []int{http.StatusBadRequest, http.StatusForbidden}, answer.Code)
			return
		}
		require.Contains(t, rooms, room)
		asked := r.asked[0].URL.Query()
		maps.DeleteFunc(asked, func(name string, _ []string) bool { return isAboutReading(name) })
		require.Equal(t, partitionDefinition(day, room), asked)
	})
}

// isAboutReading reports whether a parameter says what to read of a shape, and so is no part of its definition.
func isAboutReading(name string) bool {
	const logParams = " offset handle live live_sse experimental_live_sse cursor expired_handle cache-buster log replica "
	return strings.HasPrefix(name, "subset__") || strings.Contains(logParams, " "+name+" ")
}

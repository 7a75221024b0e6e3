package proxy_test

import (
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func answering(status int, header http.Header, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestAnswersKeepWhatTheProtocolNeeds(t *testing.T) {
	kept := http.Header{
		"Content-Type": {"application/json"}, "Electric-Handle": {"h"}, "Electric-New": {"n"},
		"Electric-Up-To-Date": {""}, "Etag": {`"e"`}, "Retry-After": {"3"},
	}
	sent := http.Header{
		"Electric-Schema": {`{"a`, `b":{}}`}, "Content-Encoding": {"gzip"}, "Content-Length": {"9"},
		"Access-Control-Allow-Origin": {"*"}, "Set-Cookie": {"a=1"}, "Vary": {"Accept"},
		"Surrogate-Control": {"max-age=60"}, "Cdn-Cache-Control": {"public"}, "Content-Location": {"/?secret=s"},
	}
	want := http.Header{
		"Electric-Schema": {`{"a,b":{}}`}, "Access-Control-Allow-Origin": {app}, "Timing-Allow-Origin": {app},
		"Access-Control-Expose-Headers": {"Electric-Handle, Electric-New, Electric-Schema, Electric-Up-To-Date, Etag, Retry-After"},
		"Cache-Control":                 {"private, no-store"}, "Vary": {"Authorization, Origin"},
		"X-Accel-Buffering": {"no"}, "X-Content-Type-Options": {"nosniff"},
	}
	maps.Copy(sent, kept)
	maps.Copy(want, kept)
	for status, body := range map[int]string{200: "[]", 204: "", 304: "", 400: `{"errors":{}}`, 409: `[{}]`, 503: `{}`} {
		r := newRig(t, nil)
		r.answer = answering(status, sent, body)
		answer := r.get(notes)
		assert.Equal(t, []any{status, want, body}, []any{answer.Code, answer.Header(), answer.Body.String()})
	}
}

func TestOnlyTheUsersBrowserMayCache(t *testing.T) {
	for sent, want := range map[string]string{
		"public, max-age=604800, s-maxage=3600, stale-while-revalidate=9": "private, max-age=604800, stale-while-revalidate=9",
		"PUBLIC,Max-Age=60,must-revalidate":                               "private, max-age=60, must-revalidate",
		"no-cache":                                                        "private, no-cache",
		"no-store":                                                        "private, no-store",
		"public":                                                          "private, no-store",
	} {
		r := newRig(t, nil)
		r.answer = answering(http.StatusOK, http.Header{"Cache-Control": {sent}}, "[]")
		assert.Equal(t, want, r.get(notes).Header().Get("Cache-Control"))
	}
}

func TestTheSecretStaysBehind(t *testing.T) {
	json, page := http.Header{"Content-Type": {"application/json"}}, http.Header{"Content-Type": {"text/html"}}
	for name, c := range map[string]struct {
		answer  http.HandlerFunc
		status  int
		message string
	}{
		"a redirect":          {answering(308, http.Header{"Location": {"/?secret=s3cret"}}, "s3cret"), 502, "final address"},
		"an error page":       {answering(404, page, "s3cret of&#47;Electric"), 404, "answered 404"},
		"a quoted URL":        {answering(500, json, `"/?secret=s3cret%20of\/Electric"`), 500, "answered 500"},
		"a quoted value":      {answering(400, json, `"`+electricSecret+`"`), 400, "answered 400"},
		"a gateway's 400":     {answering(400, json, `{"errors": {"url": "/?secret=s3cret%20of\/Electric"}}`), 400, "answered 400"},
		"in a subset's error": {answering(400, json, `{"errors": {"subset": "`+electricSecret+`"}}`), 400, "answered 400"},
		"an endless one":      {answering(500, json, strings.Repeat(" ", 64<<10)+"s3cret"), 500, "answered 500"},
		"a wrong secret":      {answering(401, json, "{}"), 401, "check ELECTRIC_SECRET"},
	} {
		r := newRig(t, nil)
		r.answer = c.answer
		answer := r.get(notes)
		assert.Equal(t, c.status, answer.Code, name)
		assert.Contains(t, answer.Body.String(), c.message, name)
		assert.NotContains(t, answer.Body.String(), "s3cret", name)
		assert.Empty(t, answer.Header().Get("Location"), name)
		assert.Len(t, r.asked, 1, name)
	}
}

func TestTheRefusalOfASubsetPassesUnchanged(t *testing.T) {
	// Electric quotes the value that it refuses, which is the user's own text.
	for name, value := range map[string]string{
		"ordinary":          `<é> \u00e9`,
		"like a quoted URL": "https://example.com/?secret=1",
		"long":              strings.Repeat("x", 4<<20),
	} {
		body := `{"message": "Invalid request",  "errors": {"subset": {"where": ["invalid syntax: ` + value + `"]}}}`
		r := newRig(t, nil)
		r.answer = answering(http.StatusBadRequest, http.Header{"Content-Type": {"application/json; charset=utf-8"}}, body)
		answer := r.get(notes)
		assert.Equal(t, http.StatusBadRequest, answer.Code, name)
		assert.True(t, body == answer.Body.String(), "%s: got %.100s", name, answer.Body)
	}
}

func TestAFailureIsLoggedWithoutTheSecret(t *testing.T) {
	var logged strings.Builder
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	r := newRig(t, nil)
	r.failure = errors.New("cannot load /?secret=" + url.QueryEscape(electricSecret))

	answer := r.get(notes)
	assert.Equal(t, http.StatusBadGateway, answer.Code)
	assert.JSONEq(t, `{"message": "Electric could not be reached"}`, answer.Body.String())
	assert.Contains(t, logged.String(), "cannot load /?secret=[secret]\n")
}

func TestCORS(t *testing.T) {
	for _, c := range []struct {
		setting, origin string
		allowed         bool
	}{
		{app, app, true},
		{"*", app, true},
		{"", app, false},
		{app, app + ".example.org", false},
		{app, "http://app.example.com", false},
		{app, "null", false},
	} {
		r := newRig(t, settings{"ALLOWED_ORIGINS": c.setting})
		preflight := r.send(http.MethodOptions, notes, "", "Origin", c.origin, "Authorization", "")
		assert.Empty(t, r.asked)
		// A page on the proxy's own origin need not be listed, so the request itself goes on.
		answer := r.get(notes, "Origin", c.origin)
		assert.Equal(t, http.StatusOK, answer.Code)

		status, origin := http.StatusForbidden, ""
		if c.allowed {
			status, origin = http.StatusNoContent, c.origin
			assert.Contains(t, preflight.Header().Get("Access-Control-Allow-Headers"), "Authorization")
		}
		assert.Equal(t, status, preflight.Code, c)
		assert.Equal(t, origin, preflight.Header().Get("Access-Control-Allow-Origin"), c)
		assert.Equal(t, origin, answer.Header().Get("Access-Control-Allow-Origin"), c)
	}
}

package electric

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// good would be committed by a source that has resumed.
func good() canned { return served("H/30_0", changes("+1@20_0! +2@30_0!"), upToDate) }

const goodCommit = "direct +1 +2 @H/30_0"

func garbled(old, replacement string) canned {
	return good().withBody(strings.Replace(good().Body, old, replacement, 1))
}

func TestABadResponseCommitsNothingAndIsAskedForAgain(t *testing.T) {
	for name, response := range map[string]canned{
		"a web page":        good().withBody("\n<!doctype html>"),
		"an object":         good().withBody(`{"message":"ok"}`),
		"trailing text":     good().withBody(good().Body + "]"),
		"not UTF-8":         garbled("a ", "\xff"),
		"a bare number":     garbled(`"id":"2"`, `"id":2`),
		"no such operation": garbled("insert", "merge"),
		"no handle":         good().with("electric-handle", ""),
		"no offset":         good().with("electric-offset", ""),
		"no schema":         good().with("electric-schema", ""),
		"a garbled schema":  good().with("electric-schema", "{"),
		"a garbled offset":  good().with("electric-offset", "30_0, 30_0"),
		"no progress":       served("H/10_0"),
		"an earlier offset": served("H/9_2", changes("+1@9_2!"), upToDate),
		"the snapshot":      served("H/0_inf", upToDate),
	} {
		t.Run(name, func(t *testing.T) {
			r := resumed(t)
			r.answer(response)
			assert.Equal(t, fault.BadResponse, r.status.Error.Code)
			r.pause()
			r.asks("cache-buster=*&handle=H&offset=10_0")
			r.answer(good(), goodCommit)
		})
	}
}

func TestAResponseCutAnywhereCommitsNothing(t *testing.T) {
	r, body := resumed(t), good().Body
	for size := range len(body) {
		r.answer(good().withBody(body[:size]))
		r.pause()
	}
	r.answer(good(), goodCommit)
}

func TestWhatAskingAgainCannotMendStopsTheSource(t *testing.T) {
	columns := func(old, replacement string) canned {
		return good().with("electric-schema", strings.Replace(schema, old, replacement, 1))
	}
	for want, response := range map[string]canned{
		`schema-mismatch: todos declares the column "title", which the server's shape lacks; it has id, name, other`: columns("title", "name"),

		`schema-mismatch: todos.id is declared as int4, but on the server it is int8`:         columns("int4", "int8"),
		`schema-mismatch: todos.title is declared as text, but on the server it is varchar[]`: columns(`"varchar"`, `"varchar","dims":1`),
		`the server's primary key is (id, title)`:                                             columns(`"varchar"`, `"varchar","pk_index":1`),

		`invalid-value: todos.id is declared as int4, and "two" is not one`: garbled(`"id":"2"`, `"id":"two"`),
		`invalid-value: todos.title is null in a row`:                       garbled(`"a \"title\""`, "null"),
		`invalid-value: a row of todos came without its column "title"`:     garbled(`"title":`, `"name":`),
		`unsupported: the shape of todos sent a "reshape" event`:            garbled(`"control":"up-to-date"`, `"event":"reshape"`),

		`refused a request for todos (status 400): no such table`: failed(400, "no such table"),
		`refused a request for todos (status 404)`:                failed(404, ""),
		`refused the credentials (status 401)`:                    failed(401, ""),
		`(status 403): this shape needs the claim "org"; mend`:    failed(403, `this shape needs the claim "org"`),
	} {
		t.Run(want, func(t *testing.T) {
			r := resumed(t)
			r.answer(response)
			assert.ErrorContains(t, r.status.Error, want)
			assert.Equal(t, []any{wire.Failed, wire.Stopped}, []any{r.status.State, r.status.Connection})
			r.requireStopped()
		})
	}
}

func TestBackoffGrowsAndASuccessResetsIt(t *testing.T) {
	for _, c := range []struct {
		response canned
		code     fault.Code
	}{
		{canned{Failure: "Failed to fetch"}, fault.Network},
		{failed(408, ""), fault.ServerError}, {failed(429, ""), fault.ServerError}, {failed(503, ""), fault.ServerError},
	} {
		r := resumed(t)
		r.answer(served("H/10_0", upToDate))
		for _, ceiling := range []float64{0.5, 1, 2, 4, 8, 16, 30, 30} {
			r.answer(c.response)
			assert.Equal(t, c.code, r.status.Error.Code)
			assert.Equal(t, []any{wire.Ready, wire.Offline}, []any{r.status.State, r.status.Connection})
			assert.InDelta(t, ceiling*3/4, r.pause().Seconds(), ceiling/4)
			r.asks("handle=H&offset=10_0")
		}
		r.answer(good(), goodCommit)
		r.answer(c.response)
		assert.LessOrEqual(t, r.pause(), 500*time.Millisecond)
	}
}

func TestRetryAfterIsALeastPauseThatWakingDoesNotCut(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "99999999999": time.Hour,
		"Thu, 01 Jan 1970 00:01:00 GMT": time.Minute, "Fri, 02 Jan 1970 00:00:00 GMT": time.Hour,
		"": 0, "soon": 0, "-10000000000": 0, "Wed, 31 Dec 1969 23:00:00 GMT": 0,
	} {
		t.Run(header, func(t *testing.T) {
			r := resumed(t)
			r.answer(failed(503, "").with("retry-after", header))
			r.source.Wake()
			if want > 0 {
				assert.Equal(t, want, r.pause())
			}
			r.asks("handle=H&offset=10_0")
		})
	}
}

func TestRefusedCredentialsAreAskedForOnceMore(t *testing.T) {
	r := resumed(t, withHeaders)
	try := func(token string, response canned, commits ...string) {
		r.giveHeaders(map[string]string{"authorization": token}, nil)
		assert.Equal(t, token, r.request().Headers["authorization"])
		r.answer(response, commits...)
	}
	try("old", failed(401, ""))
	try("new", good(), goodCommit)
	try("new", failed(403, ""))
	try("newer", failed(403, ""))
	assert.Equal(t, fault.Unauthorized, r.status.Error.Code)
	assert.Equal(t, wire.Ready, r.status.State, "a later failure leaves the collection ready (Q5)")
	r.requireStopped()
}

func TestSilenceEndsARequest(t *testing.T) {
	r := resumed(t, withHeaders)
	r.pass(silence)
	require.Nil(t, r.asking, "the app is still being waited for")
	r.pause()
	r.giveHeaders(nil, nil)

	r.pass(silence - 1)
	r.request().hear(canned{Partial: true})
	r.pass(silence - 1)
	require.NotEmpty(t, r.requests, "bytes did not extend the deadline")
	r.pass(1)
	assert.Equal(t, fault.Network, r.status.Error.Code)
	r.pause()
	r.giveHeaders(nil, nil)
	r.asks("handle=H&offset=10_0")
}

func TestLongPollsThatReturnAtOnceAreSlowed(t *testing.T) {
	r := resumed(t)
	timeout := served("H/10_0", upToDate)
	r.answer(timeout)
	for _, ceiling := range []float64{0.1, 0.2, 0.4} {
		r.answer(timeout)
		assert.InDelta(t, ceiling*3/4, r.pause().Seconds(), ceiling/4)
	}
	r.pass(20 * time.Second)
	old := served("H/10_0").withBody("").with("electric-schema", "").with("electric-cursor", "d")
	old.Status = 204
	r.answer(old)
	r.asks("cursor=d&handle=H&live=true&offset=10_0")
}

package electric

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
)

func TestALostLogIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		response canned
		asks     string
	}{
		"409":                   {expired, "cache-buster=*&expired_handle=H&offset=-1"},
		"must-refetch in a 200": {served("H/30_0", changes("+8@30_0!"), mustRefetch), "cache-buster=*&expired_handle=H&offset=-1"},
		"out of bounds":         {failed(400, `{"errors":{"offset":["out of bounds for this shape"]}}`), "cache-buster=*&offset=-1"},
		"another handle":        {served("X/30_0", changes("+8@30_0!"), upToDate), "cache-buster=*&offset=-1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := resumed(t)
			r.answer(served("H/20_0", changes("+9@20_0")))
			r.answer(c.response)
			r.asks(c.asks)
			r.answer(served("J/0_0", changes("+1")), "stage replace +1 @J/0_0")
			r.asks("handle=J&offset=0_0")
			r.answer(served("J/0_inf", upToDate), "slice replace @J/0_inf")
			r.answer(served("J/0_inf", upToDate), "publish replace @J/0_inf")
		})
	}
}

func TestAnExpiredLogFromACacheIsNotBelieved(t *testing.T) {
	r := resumed(t)
	r.answer(expired)
	busted := r.request().URL
	r.answer(served("H/0_0", changes("+1")))
	assert.Equal(t, fault.BadResponse, r.status.Error.Code)
	r.pause()
	assert.NotEqual(t, busted, r.request().URL)
	r.answer(served("J/0_0", changes("+2")), "stage replace +2 @J/0_0")
	assert.Zero(t, r.status.Error)
}

// A 409 also means that a handle does not fit the definition, which a proxy may change back.
func TestAHandleThatTheServerInsistsOnIsBelievedAgain(t *testing.T) {
	r := resumed(t)
	r.answer(expired)
	for range 3 {
		r.asks("cache-buster=*&expired_handle=H&offset=-1")
		r.answer(served("H/0_0", changes("+1")))
		r.pause()
	}
	r.asks("cache-buster=*&offset=-1")
	r.answer(served("H/0_0", changes("+1")), "stage replace +1 @H/0_0")
}

func TestLogsThatKeepExpiringAreBackedOffFrom(t *testing.T) {
	r := resumed(t)
	for range 3 {
		r.answer(expired)
	}
	assert.Equal(t, fault.ServerError, r.status.Error.Code)
	first := r.pause()
	// A log that can be begun but never finished must not reset the backoff.
	for _, handle := range []string{"J", "K"} {
		r.answer(served(handle+"/0_0", snapshotEnd), "stage replace @"+handle+"/0_0")
		r.answer(expired)
		assert.Greater(t, r.pause(), first)
	}
}

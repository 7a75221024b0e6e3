package devserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

var faultKinds = []string{
	"status", "drop", "drop-response", "cut", "truncate", "html", "no-headers", "body", "delay", "hold", "hold-response",
	"reject", "no-txid", "early-watermark", "late-watermark", "no-last", "cached",
}

// leadingTxID matches the start of an outcome, as upload.Outcome is encoded.
var leadingTxID = regexp.MustCompile(`\{"txid":\d+,?`)

const (
	maxDelayMs = 3_600_000
	htmlPage   = "<!doctype html>\n<title>Sign in</title>\n<h1>Sign in to use this network</h1>\n"
)

// fault is an injected failure, and the body of POST /dev/faults. Skip and Times count down under faultSet.mu.
type fault struct {
	Table string `json:"table"`
	// Uploads aims the fault at POST /v1/writes, in place of a table's shapes.
	Uploads bool   `json:"uploads"`
	Kind    string `json:"kind"`
	Skip    int    `json:"skip"`
	// Times is zero for a fault that lasts until it is cleared.
	Times      int           `json:"times"`
	Offset     *stringOrJSON `json:"offset"`
	Live       *bool         `json:"live"`
	Subset     *bool         `json:"subset"`
	SSE        *bool         `json:"sse"`
	Status     int           `json:"status"`
	RetryAfter *stringOrJSON `json:"retryAfter"`
	Body       *stringOrJSON `json:"body"`
	Ms         int           `json:"ms"`
	Reason     string        `json:"reason"`

	table pg.Name
	// exhausted is set once the fault has hit as many requests as Times allowed.
	exhausted bool
	// cleared is closed to release the requests that the fault holds.
	cleared chan struct{}
	// cache holds the responses that a cached fault repeats.
	cache responseCache
}

// stringOrJSON is a JSON string's content, or the text of any other JSON value.
type stringOrJSON string

func (t *stringOrJSON) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, (*string)(t))
	}
	*t = stringOrJSON(raw)
	return nil
}

// defaultTimes is how many requests the fault hits if its body does not say. A cache that saw one request would never
// repeat a response, so it lasts until it is cleared.
func (f *fault) defaultTimes() int {
	if f.Kind == "cached" {
		return 0
	}
	return 1
}

func (f *fault) check() error {
	hasShapeFields := f.Table != "" || f.Offset != nil || f.Live != nil || f.Subset != nil || f.SSE != nil
	switch {
	case !slices.Contains(faultKinds, f.Kind):
		return fmt.Errorf("kind is %q, but must be one of %s", f.Kind, strings.Join(faultKinds, ", "))
	case f.Uploads && (hasShapeFields || f.Kind == "no-headers"):
		return errors.New("table, offset, live, subset, sse and no-headers are for shapes, not for uploads")
	case !f.Uploads && (f.Kind == "reject" || f.Kind == "no-txid"):
		return fmt.Errorf("a %s fault needs uploads: true", f.Kind)
	case f.Kind == "reject" && (f.Reason == "" || strings.Contains(f.Reason, "\x00")):
		return errors.New("a reject fault needs a reason, without U+0000")
	case f.Skip < 0 || f.Times < 0:
		return errors.New("skip and times cannot be negative")
	case f.Kind == "status" && (f.Status < 200 || f.Status > 599):
		return errors.New("a status fault needs a status from 200 to 599")
	case f.Kind == "body" && f.Body == nil:
		return errors.New("a body fault needs a body")
	case f.Kind == "delay" && (f.Ms < 1 || f.Ms > maxDelayMs):
		return fmt.Errorf("a delay fault needs ms from 1 to %d", maxDelayMs)
	case !f.canHit():
		return fmt.Errorf("%s never hits such a request: leave out uploads, subset, sse, live or offset", f.Kind)
	}
	return nil
}

// matches reports whether the fault is aimed at such a request, and is not exhausted.
func (f *fault) matches(record *requestRecord) bool {
	if f.exhausted || f.table != record.table || !f.suits(record) {
		return false
	}
	if f.Offset != nil && string(*f.Offset) != record.Offset {
		return false
	}
	allows := func(wanted *bool, actual bool) bool { return wanted == nil || *wanted == actual }
	return allows(f.Live, record.Live) && allows(f.Subset, record.Subset) && allows(f.SSE, record.SSE)
}

// tryHit counts a request against the fault and reports whether it is hit.
func (f *fault) tryHit(record *requestRecord) bool {
	if !f.matches(record) {
		return false
	}
	if f.Skip > 0 {
		f.Skip--
		return false
	}
	if f.Times > 0 {
		f.Times--
		f.exhausted = f.Times == 0
	}
	return true
}

// isOutage reports whether the fault simulates an unreachable server. Such a fault also ends the polls that are
// already waiting.
func (f *fault) isOutage() bool { return f.Kind == "drop" || f.Kind == "status" }

// replacesResponse reports whether the request is answered with fakeResponse, without being served.
func (f *fault) replacesResponse() bool { return f.isOutage() || f.Kind == "html" }

// holdsRequests reports whether the fault keeps requests until it is cleared.
func (f *fault) holdsRequests() bool { return f.Kind == "hold" || f.Kind == "hold-response" }

// fakeResponse returns the response of a fault that replaces the real one.
func (f *fault) fakeResponse() response {
	switch f.Kind {
	case "drop":
		return response{}
	case "html":
		resp := uncachedResponse(http.StatusOK, []byte(htmlPage))
		resp.header.Set("Content-Type", "text/html; charset=utf-8")
		return resp
	}
	resp := messageResponse(f.Status, http.StatusText(f.Status)+" (a fault set in tabstep-dev)")
	if f.Body != nil {
		resp.body = []byte(*f.Body)
	} else if f.Status == http.StatusConflict {
		resp.body = []byte(mustRefetchBody)
	}
	if f.RetryAfter != nil {
		resp.header.Set("Retry-After", string(*f.RetryAfter))
	}
	return resp
}

// corrupt returns a real response with the damage that the fault asks for.
func (f *fault) corrupt(resp response) response {
	switch f.Kind {
	case "drop-response":
		return response{}
	case "no-txid":
		if resp.status == http.StatusOK {
			resp.body = withoutTxIDs(resp.body)
		}
	case "cut":
		resp.cut = true
	case "truncate":
		resp.body = resp.body[:len(resp.body)/2]
	case "body":
		resp.body = []byte(*f.Body)
		resp.changes = 0
	case "no-headers":
		maps.DeleteFunc(resp.header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Electric-") })
	}
	return resp
}

// withoutTxIDs takes the txid out of the answer to a write, or out of each outcome of a batch.
func withoutTxIDs(answer []byte) []byte { return leadingTxID.ReplaceAll(answer, []byte("{")) }

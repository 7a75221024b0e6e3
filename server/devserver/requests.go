package devserver

import (
	"net/http"
	"slices"
	"sync"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

const (
	maxRequests = 5000
	maxUploads  = 50_000
	maxKeptBody = 256 << 10
)

// seenRequest is one GET or POST /v1/shape. The fields from progress on change under requestLog.mu.
type seenRequest struct {
	table         pg.Name
	Method        string `json:"method"`
	Offset        string `json:"offset"`
	Handle        string `json:"handle"`
	Live          bool   `json:"live"`
	Subset        bool   `json:"subset"`
	SSE           bool   `json:"sse"`
	Query         string `json:"query"`
	Body          string `json:"body"`
	Authorization string `json:"authorization"`

	progress
	Changes int `json:"changes"`
	// Streaming marks an SSE response that is still open.
	Streaming bool `json:"streaming,omitempty"`
}

// progress is how far a shape request or an upload has got.
type progress struct {
	Status int  `json:"status"`
	Held   bool `json:"held"`
	// Closed tells a request that ended without an answer from one that still waits.
	Closed bool `json:"closed,omitempty"`
}

// requestLog keeps the latest shape requests and uploads, each in arrival order.
type requestLog struct {
	mu      sync.Mutex
	seen    []*seenRequest
	uploads []*seenUpload
}

func (l *requestLog) add(r *http.Request, in input) *seenRequest {
	query := in.query
	table, _ := pg.ParseName(query.Get("table")) // a request with a bad name is kept under none
	seen := &seenRequest{
		table:         table,
		Offset:        query.Get("offset"),
		Handle:        query.Get("handle"),
		Live:          enabled(query, "live"),
		Method:        r.Method,
		Subset:        wantsSubset(query),
		SSE:           wantsSSE(query),
		Body:          string(in.body[:min(len(in.body), maxKeptBody)]),
		Query:         r.URL.RawQuery,
		Authorization: r.Header.Get("Authorization"),
	}
	l.update(func() { l.seen = appendLatest(l.seen, seen, maxRequests) })
	return seen
}

func appendLatest[T any](list []T, item T, limit int) []T {
	return append(list[max(0, len(list)+1-limit):], item)
}

// answered comes before the answer is sent, so that a client which has it finds it listed.
func (l *requestLog) answered(seen *seenRequest, answer response) {
	l.update(func() { seen.Status, seen.Changes, seen.Closed = answer.status, answer.changes, answer.status == 0 })
}

func (l *requestLog) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *requestLog) list(selected tableSelector) []seenRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := []seenRequest{}
	for _, seen := range l.seen {
		if selected(seen.table) {
			list = append(list, *seen)
		}
	}
	return list
}

func (l *requestLog) clear(selected tableSelector) {
	l.update(func() {
		l.seen = slices.DeleteFunc(l.seen, func(seen *seenRequest) bool { return selected(seen.table) })
	})
}

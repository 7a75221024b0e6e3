package devserver

import (
	"net/http"
	"slices"
	"sync"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

const (
	maxRequests = 5000
	maxKeptBody = 256 << 10
)

// seenRequest is one GET or POST /v1/shape. The fields from Status on change under requestLog.mu.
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

	Status  int  `json:"status"`
	Changes int  `json:"changes"`
	Held    bool `json:"held"`
	// Closed tells a request that ended without an answer from one that still waits.
	Closed bool `json:"closed,omitempty"`
	// Streaming marks an SSE response that is still open.
	Streaming bool `json:"streaming,omitempty"`
}

// requestLog keeps the latest shape requests, in arrival order.
type requestLog struct {
	mu   sync.Mutex
	seen []*seenRequest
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
	l.update(func() { l.seen = append(l.seen[max(0, len(l.seen)+1-maxRequests):], seen) })
	return seen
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

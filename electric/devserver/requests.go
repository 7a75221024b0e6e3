package devserver

import (
	"net/http"
	"slices"
	"sync"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

const maxRequests = 5000

// seenRequest is one GET /v1/shape. The fields from Status on change under requestLog.mu.
type seenRequest struct {
	table         pg.Name
	Offset        string `json:"offset"`
	Handle        string `json:"handle"`
	Live          bool   `json:"live"`
	Query         string `json:"query"`
	Authorization string `json:"authorization"`

	Status  int  `json:"status"`
	Changes int  `json:"changes"`
	Held    bool `json:"held"`
	// Closed tells a request that ended without an answer from one that still waits.
	Closed bool `json:"closed,omitempty"`
}

// requestLog keeps the latest shape requests, in arrival order.
type requestLog struct {
	mu   sync.Mutex
	seen []*seenRequest
}

func (l *requestLog) add(r *http.Request) *seenRequest {
	query := r.URL.Query()
	table, _ := pg.ParseName(query.Get("table")) // a request with a bad name is kept under none
	seen := &seenRequest{
		table:         table,
		Offset:        query.Get("offset"),
		Handle:        query.Get("handle"),
		Live:          enabled(query, "live"),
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

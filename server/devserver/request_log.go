package devserver

import (
	"net/http"
	"slices"
	"sync"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

const (
	maxRequests          = 5000
	maxUploads           = 50_000
	maxRecordedBodyBytes = 256 << 10
)

// requestRecord is one GET or POST /v1/shape, as GET /dev/requests lists it. The fields from requestProgress on change
// under requestLog.mu.
type requestRecord struct {
	table pg.Name
	// isBatch marks an upload of an array of writes.
	isBatch       bool
	Method        string `json:"method"`
	Offset        string `json:"offset"`
	Handle        string `json:"handle"`
	Live          bool   `json:"live"`
	Subset        bool   `json:"subset"`
	SSE           bool   `json:"sse"`
	Query         string `json:"query"`
	Body          string `json:"body"`
	Authorization string `json:"authorization"`

	requestProgress
	Changes int `json:"changes"`
	// Streaming marks an SSE response that is still open.
	Streaming bool `json:"streaming,omitempty"`
}

// requestProgress is how far a shape request or an upload has got.
type requestProgress struct {
	Status int  `json:"status"`
	Held   bool `json:"held"`
	// Closed tells a request that ended without an answer from one that still waits.
	Closed bool `json:"closed,omitempty"`
}

// requestLog keeps the latest shape requests and uploads, each in arrival order.
type requestLog struct {
	mu            sync.Mutex
	shapeRequests []*requestRecord
	uploads       []*uploadRecord
}

func (l *requestLog) addShapeRequest(r *http.Request, input shapeInput) *requestRecord {
	query := input.query
	table, _ := pg.ParseName(query.Get("table")) // a request with a bad name is kept under none
	record := &requestRecord{
		table:         table,
		Offset:        query.Get("offset"),
		Handle:        query.Get("handle"),
		Live:          boolParam(query, "live"),
		Method:        r.Method,
		Subset:        wantsSubset(query),
		SSE:           wantsSSE(query),
		Body:          string(input.body[:min(len(input.body), maxRecordedBodyBytes)]),
		Query:         r.URL.RawQuery,
		Authorization: r.Header.Get("Authorization"),
	}
	l.update(func() { l.shapeRequests = appendLatest(l.shapeRequests, record, maxRequests) })
	return record
}

// appendLatest appends an item, and drops the oldest ones beyond limit.
func appendLatest[T any](list []T, item T, limit int) []T {
	return append(list[max(0, len(list)+1-limit):], item)
}

// recordResponse must be called before the response is sent, so that a client which has it finds it listed.
func (l *requestLog) recordResponse(record *requestRecord, resp response) {
	l.update(func() {
		record.Status = resp.status
		record.Changes = resp.changes
		record.Closed = resp.status == 0
	})
}

// update runs change under the lock.
func (l *requestLog) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *requestLog) list(selected tableSelector) []requestRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := []requestRecord{}
	for _, record := range l.shapeRequests {
		if selected(record.table) {
			list = append(list, *record)
		}
	}
	return list
}

func (l *requestLog) clear(selected tableSelector) {
	l.update(func() {
		l.shapeRequests = slices.DeleteFunc(l.shapeRequests, func(record *requestRecord) bool { return selected(record.table) })
	})
}

package devserver

import (
	"encoding/json"
	"net/http"

	"github.com/tabstep/tabstep/server/devserver/writes"
	"github.com/tabstep/tabstep/server/upload"
)

// sentWrite is a write's body, as it was sent.
type sentWrite struct {
	V      int             `json:"v"`
	ID     string          `json:"id"`
	Meta   json.RawMessage `json:"meta"`
	Ops    json.RawMessage `json:"ops"`
	Action string          `json:"action,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
}

// uploadRecord is one write of a POST /v1/writes, as GET /dev/writes lists it. The fields from Outcome on change under
// requestLog.mu.
type uploadRecord struct {
	sentWrite
	Authorization string `json:"authorization"`
	// Batch is the number of writes in the array that this one came in, or zero.
	Batch int `json:"batch,omitempty"`

	// Outcome is empty unless the write has reached the database, or could not be read.
	Outcome string             `json:"outcome"`
	TxID    uint32             `json:"txid,omitempty"`
	Keys    []upload.KeyChange `json:"keys,omitempty"`
	Reason  string             `json:"reason,omitempty"`
	// request is shared by the writes of a batch. Its progress is listed beside the fields above.
	request *requestRecord
}

// addUploads lists the writes of one request, next to each other.
func (l *requestLog) addUploads(request *requestRecord, bodies []json.RawMessage) []*uploadRecord {
	records := make([]*uploadRecord, len(bodies))
	for i, body := range bodies {
		records[i] = &uploadRecord{Authorization: request.Authorization, request: request}
		_ = json.Unmarshal(body, &records[i].sentWrite) // Of a malformed body, whatever can be read is listed.
		if request.isBatch {
			records[i].Batch = len(bodies)
		}
	}
	l.update(func() {
		for _, record := range records {
			l.uploads = appendLatest(l.uploads, record, maxUploads)
		}
	})
	return records
}

// recordOutcome lists a write's outcome, and returns it as the client is told it.
func (l *requestLog) recordOutcome(record *uploadRecord, outcome writes.Outcome) upload.Outcome {
	// The shape log has only the low 32 bits of a txid.
	answer := upload.Outcome{TxID: uint32(outcome.TxID), Keys: outcome.Keys}
	label := "applied"
	switch {
	case outcome.Refusal != "":
		answer = upload.Outcome{Rejected: outcome.Refusal}
		label = "refused"
	case outcome.Repeated:
		label = "repeated"
	}
	l.update(func() {
		record.Outcome = label
		record.TxID = answer.TxID
		record.Keys = answer.Keys
		record.Reason = answer.Rejected
	})
	return answer
}

func (s *Server) listUploads(*http.Request) (any, error) {
	type listed struct {
		uploadRecord
		requestProgress
	}
	list := []listed{}
	s.requests.update(func() {
		for _, record := range s.requests.uploads {
			list = append(list, listed{*record, record.request.requestProgress})
		}
	})
	return list, nil
}

func (s *Server) clearUploads(*http.Request) (any, error) {
	s.requests.update(func() { s.requests.uploads = nil })
	return emptyResult{}, nil
}

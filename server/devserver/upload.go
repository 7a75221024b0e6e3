package devserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/writes"
)

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	var write writes.Write
	switch {
	case err == nil:
		write, err = writes.Parse(body)
	case errors.As(err, new(*http.MaxBytesError)):
		err = fmt.Errorf("the body is over %d bytes", maxBodyBytes)
	default:
		// Half a body says nothing about the write, so it must not be refused.
		response{}.send(w) // Aborts the handler.
	}
	record := s.requests.addUpload(r, write)
	pending := &pendingRequest{record: &record.request}
	resp := s.withFaults(r.Context(), pending, func(ctx context.Context, f *fault) response {
		if !s.hasValidSecret(r) {
			return unauthorized()
		}
		if err != nil {
			return s.recordOutcome(record, writes.Outcome{Refusal: err.Error()})
		}
		if f != nil && f.Kind == "reject" {
			write.ForcedRefusal = errors.New(f.Reason)
		}
		// A commit that the client did not wait for must still reach /dev/writes.
		outcome, err := s.backend.upload(context.WithoutCancel(ctx), write)
		if errors.Is(err, postgres.ErrUnavailable) {
			return errorResponse(err)
		}
		if err != nil {
			return messageResponse(http.StatusInternalServerError, err.Error())
		}
		return s.recordOutcome(record, outcome)
	}, "")
	s.requests.recordResponse(pending.record, resp)
	resp.send(w)
}

// recordOutcome records an upload's outcome, and returns the response for it. A refusal's body is plain text, which an
// app can pass to WriteRejected.
func (s *Server) recordOutcome(record *uploadRecord, outcome writes.Outcome) response {
	if outcome.Refusal != "" {
		s.requests.update(func() {
			record.Outcome = "refused"
			record.Reason = outcome.Refusal
		})
		resp := uncachedResponse(http.StatusUnprocessableEntity, []byte(outcome.Refusal))
		resp.header.Set("Content-Type", "text/plain; charset=utf-8")
		resp.header.Set("X-Content-Type-Options", "nosniff")
		return resp
	}
	txid := uint32(outcome.TxID) // The shape log has only the low 32 bits.
	s.requests.update(func() {
		record.TxID = txid
		record.Outcome = "applied"
		if outcome.Repeated {
			record.Outcome = "repeated"
		}
	})
	return jsonResponse(http.StatusOK, map[string]uint32{"txid": txid})
}

// uploadRecord is one POST /v1/writes, as GET /dev/writes lists it. The fields from Outcome on change under
// requestLog.mu.
type uploadRecord struct {
	ID            string          `json:"id"`
	Meta          json.RawMessage `json:"meta"`
	Ops           []writes.Op     `json:"ops"`
	Authorization string          `json:"authorization"`

	// Outcome is empty unless the upload has reached the database, or could not be read.
	Outcome string `json:"outcome"`
	TxID    uint32 `json:"txid,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// request is what faults are matched against. Its progress is listed beside the fields above.
	request requestRecord
}

func (l *requestLog) addUpload(r *http.Request, w writes.Write) *uploadRecord {
	record := &uploadRecord{ID: w.ID, Meta: w.Meta, Ops: w.Ops, Authorization: r.Header.Get("Authorization")}
	record.request.table = uploadsPseudoTable
	l.update(func() { l.uploads = appendLatest(l.uploads, record, maxUploads) })
	return record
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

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
		response{}.send(w)
	}
	seen := s.requests.addUpload(r, write)
	v := &visit{seen: &seen.request}
	answer := s.withFaults(r.Context(), v, func(ctx context.Context) response {
		if !s.knowsSecret(r) {
			return unauthorized()
		}
		if err != nil {
			return s.decided(seen, writes.Outcome{Refusal: err.Error()})
		}
		if v.fault != nil && v.fault.Kind == "reject" {
			write.Veto = errors.New(v.fault.Reason)
		}
		// A commit that the client did not wait for must still reach /dev/writes.
		outcome, err := s.backend.upload(context.WithoutCancel(ctx), write)
		if errors.Is(err, postgres.ErrUnavailable) {
			return errorResponse(err)
		} else if err != nil {
			return messageResponse(http.StatusInternalServerError, err.Error())
		}
		return s.decided(seen, outcome)
	}, "")
	s.requests.answered(v.seen, answer)
	answer.send(w)
}

// decided records an outcome and returns its answer. A reason is plain text, ready for WriteRejected.
func (s *Server) decided(seen *seenUpload, outcome writes.Outcome) response {
	if outcome.Refusal != "" {
		s.requests.update(func() { seen.Outcome, seen.Reason = "refused", outcome.Refusal })
		answer := uncached(http.StatusUnprocessableEntity, []byte(outcome.Refusal))
		answer.header.Set("Content-Type", "text/plain; charset=utf-8")
		answer.header.Set("X-Content-Type-Options", "nosniff")
		return answer
	}
	txid := uint32(outcome.TxID) // as the log spells it
	s.requests.update(func() {
		if seen.Outcome, seen.TxID = "applied", txid; outcome.Repeated {
			seen.Outcome = "repeated"
		}
	})
	return jsonResponse(http.StatusOK, map[string]uint32{"txid": txid})
}

// seenUpload is one POST /v1/writes. The fields from Outcome on change under requestLog.mu.
type seenUpload struct {
	ID            string          `json:"id"`
	Meta          json.RawMessage `json:"meta"`
	Ops           []writes.Op     `json:"ops"`
	Authorization string          `json:"authorization"`

	// Outcome is empty unless the upload has reached the database, or could not be read.
	Outcome string `json:"outcome"`
	TxID    uint32 `json:"txid,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// request is what faults see. Its progress is listed with the rest.
	request seenRequest
}

func (l *requestLog) addUpload(r *http.Request, w writes.Write) *seenUpload {
	seen := &seenUpload{ID: w.ID, Meta: w.Meta, Ops: w.Ops, Authorization: r.Header.Get("Authorization")}
	seen.request.table = uploads
	l.update(func() { l.uploads = appendLatest(l.uploads, seen, maxUploads) })
	return seen
}

func (s *Server) listUploads(*http.Request) (any, error) {
	type listed struct {
		seenUpload
		progress
	}
	list := []listed{}
	s.requests.update(func() {
		for _, seen := range s.requests.uploads {
			list = append(list, listed{*seen, seen.request.progress})
		}
	})
	return list, nil
}

func (s *Server) forgetUploads(*http.Request) (any, error) {
	s.requests.update(func() { s.requests.uploads = nil })
	return done{}, nil
}

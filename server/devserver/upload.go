package devserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/writes"
	"github.com/tabstep/tabstep/server/upload"
)

// receivedWrite is one write of an upload, on its way to the backend.
type receivedWrite struct {
	write upload.Write
	// unreadable, unless nil, is the refusal of a body that is no write.
	unreadable error
	record     *uploadRecord
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	bodies, isBatch, splitErr := upload.SplitBody(r.Body, maxBodyBytes)
	if splitErr != nil && !errors.As(splitErr, new(upload.Refusal)) {
		// Half a body says nothing about the write, so it must not be refused.
		response{}.send(w) // Aborts the handler.
	}
	if splitErr != nil {
		bodies = []json.RawMessage{nil}
	}
	request := &requestRecord{table: uploadsPseudoTable, isBatch: isBatch, Authorization: r.Header.Get("Authorization")}
	records := s.requests.addUploads(request, bodies)
	received := make([]receivedWrite, len(bodies))
	for i, body := range bodies {
		write, parseErr := upload.ParseWrite(body)
		received[i] = receivedWrite{write, cmp.Or(splitErr, parseErr), records[i]}
	}
	resp := s.withFaults(r.Context(), &pendingRequest{record: request}, func(ctx context.Context, f *fault) response {
		if !s.hasValidSecret(r) {
			return unauthorized()
		}
		// A commit that the client did not wait for must still reach /dev/writes.
		ctx = context.WithoutCancel(ctx)
		if isBatch {
			return s.serveBatch(ctx, received, request)
		}
		return s.serveWrite(ctx, received[0], f)
	}, "")
	s.requests.recordResponse(request, resp)
	resp.send(w)
}

// serveWrite answers a refusal in plain text, which an app can pass to WriteRejected.
func (s *Server) serveWrite(ctx context.Context, received receivedWrite, f *fault) response {
	outcome, err := s.applyWrite(ctx, received, f)
	switch {
	case err != nil:
		return uploadFailure(err)
	case outcome.Rejected == "":
		return jsonResponse(http.StatusOK, outcome)
	}
	resp := uncachedResponse(http.StatusUnprocessableEntity, []byte(outcome.Rejected))
	resp.header.Set("Content-Type", "text/plain; charset=utf-8")
	resp.header.Set("X-Content-Type-Options", "nosniff")
	return resp
}

// serveBatch answers with the outcomes up to the first failure that may pass.
func (s *Server) serveBatch(ctx context.Context, batch []receivedWrite, request *requestRecord) response {
	outcomes := []upload.Outcome{}
	for _, received := range batch {
		outcome, err := s.applyWrite(ctx, received, s.faults.nextRejection(request))
		if err != nil && len(outcomes) == 0 {
			return uploadFailure(err)
		}
		if err != nil {
			break
		}
		outcomes = append(outcomes, outcome)
	}
	return jsonResponse(http.StatusOK, outcomes)
}

func uploadFailure(err error) response {
	if errors.Is(err, postgres.ErrUnavailable) {
		return errorResponse(err)
	}
	return messageResponse(http.StatusInternalServerError, err.Error())
}

// applyWrite applies or refuses a write, and lists its outcome. f is the fault that has hit it, or nil.
func (s *Server) applyWrite(ctx context.Context, received receivedWrite, f *fault) (upload.Outcome, error) {
	if received.unreadable != nil {
		return s.requests.recordOutcome(received.record, writes.Outcome{Refusal: received.unreadable.Error()}), nil
	}
	write := writes.Write{Write: received.write, RejectMissing: s.config.RejectMissing}
	if f != nil && f.Kind == "reject" {
		write.ForcedRefusal = errors.New(f.Reason)
	}
	outcome, err := s.backend.upload(ctx, write)
	if err != nil {
		return upload.Outcome{}, err
	}
	return s.requests.recordOutcome(received.record, outcome), nil
}

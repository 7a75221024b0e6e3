package devserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"

	"github.com/tabstep/tabstep/server/devserver/postgres"
	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// response is an HTTP response that is not sent yet, so that a fault can damage it. Sending the zero response closes
// the connection without answering.
type response struct {
	status int
	header http.Header
	body   []byte
	// changes counts the change messages in body.
	changes int
	// cut closes the connection half way through body.
	cut bool
	// events, unless nil, is an SSE body that is still to come.
	events eventSource
}

// uncachedResponse returns a response that no cache may keep.
func uncachedResponse(status int, body []byte) response {
	return response{status: status, body: body, header: http.Header{
		"Content-Type":      {"application/json; charset=utf-8"},
		"Cache-Control":     {"no-store"},
		"Surrogate-Control": {"no-store"},
	}}
}

func jsonResponse(status int, value any) response {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Refusals name operators such as <, and developers read them raw.
	if err := encoder.Encode(value); err != nil {
		return messageResponse(http.StatusInternalServerError, err.Error())
	}
	return uncachedResponse(status, bytes.TrimSpace(body.Bytes()))
}

func messageResponse(status int, message string) response {
	return jsonResponse(status, map[string]string{"message": message})
}

// errorResponse picks the status for an error. It is 400, unless the SQLite file failed, the client left, Postgres is
// unavailable, or Electric would fail on the request.
func errorResponse(err error) response {
	if errors.Is(err, sqlfile.ErrStorage) {
		return messageResponse(http.StatusInternalServerError, err.Error())
	}
	if errors.Is(err, context.Canceled) {
		return response{}
	}
	if errors.Is(err, postgres.ErrUnavailable) {
		resp := messageResponse(http.StatusServiceUnavailable, err.Error())
		resp.header.Set("Retry-After", "1")
		resp.header.Set("Electric-Internal-Known-Error", "true")
		return resp
	}
	if errors.Is(err, where.ErrElectricFails) {
		// Electric's body has only the error. The message is for the developer.
		return jsonResponse(http.StatusInternalServerError, map[string]string{"error": "Internal server error", "message": err.Error()})
	}
	if errors.As(err, new(shapes.ParamError)) {
		return jsonResponse(http.StatusBadRequest, map[string]any{"message": "Invalid request", "errors": errorsByParam(err)})
	}
	return messageResponse(http.StatusBadRequest, err.Error())
}

// errorsByParam nests an error's text under the names of the parameters that it is about, as Electric does.
func errorsByParam(err error) any {
	if bad, ok := errors.AsType[shapes.ParamError](err); ok {
		return map[string]any{bad.Param: errorsByParam(bad.Err)}
	}
	if errors.As(err, new(shapes.StringError)) {
		return err.Error()
	}
	return []string{err.Error()}
}

func (r response) send(w http.ResponseWriter) {
	if r.status == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), r.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	w.WriteHeader(r.status)
	// A write fails only when the client has gone, and then there is nobody to tell.
	if !r.cut {
		_, _ = w.Write(r.body)
		return
	}
	_, _ = w.Write(r.body[:len(r.body)/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

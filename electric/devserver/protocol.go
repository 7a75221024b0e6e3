package devserver

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/shapes"
	"github.com/tabstep/tabstep/electric/devserver/sqlfile"
)

const exposedHeaders = "electric-cursor,electric-handle,electric-has-data,electric-offset,electric-schema," +
	"electric-up-to-date,electric-internal-known-error,retry-after"

func (s *Server) protocolRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/shape", s.getShape)
	mux.Handle("DELETE /v1/shape", loopbackOnly(http.HandlerFunc(s.deleteShape)))
	mux.HandleFunc("POST /v1/shape", func(w http.ResponseWriter, _ *http.Request) {
		errorResponse(invalid("subset", "tabstep-dev does not support subsets or POST; read the log with GET")).send(w)
	})
	mux.HandleFunc("OPTIONS /v1/shape", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Headers", "if-none-match,traceparent")
		w.Header().Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	})
	mux.HandleFunc("GET /v1/health", func(w http.ResponseWriter, _ *http.Request) {
		jsonResponse(http.StatusOK, map[string]string{"status": "active"}).send(w)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Electric-Server", "tabstep-dev")
		w.Header().Set("Access-Control-Expose-Headers", exposedHeaders)
		allowOrigin(w, r)
		mux.ServeHTTP(w, r)
	})
}

func allowOrigin(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", cmp.Or(r.Header.Get("Origin"), "*"))
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, HEAD, DELETE, OPTIONS")
	w.Header().Set("Vary", "Origin")
}

func (s *Server) getShape(w http.ResponseWriter, r *http.Request) {
	seen := s.requests.add(r)
	answer := s.withFaults(r.Context(), seen, func(ctx context.Context) response {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			// Dropping the part that cannot be read might drop the filter.
			return errorResponse(invalid("query", "%w", err))
		}
		request, err := parseShapeRequest(query)
		if err != nil {
			return errorResponse(err)
		}
		return s.readShape(ctx, request)
	}, r.Header.Get("If-None-Match"))
	// Recorded first, so that a client which has its answer finds it in /dev/requests.
	s.requests.update(func() { seen.Status, seen.Changes, seen.Closed = answer.status, answer.changes, answer.status == 0 })
	answer.send(w)
}

// revalidated turns the response into a 304 if the client has it already.
func (r response) revalidated(ifNoneMatch string) response {
	etag := r.header.Get("Etag")
	for candidate := range strings.SplitSeq(ifNoneMatch, ",") {
		if etag != "" && strings.TrimPrefix(strings.TrimSpace(candidate), "W/") == etag {
			return response{status: http.StatusNotModified, header: r.header}
		}
	}
	return r
}

func (s *Server) deleteShape(w http.ResponseWriter, r *http.Request) {
	answer := messageResponse(http.StatusNotFound, "Shape not found")
	err := s.db.write(func(tx *sqlfile.Tx) error {
		log, err := logToDelete(tx, r.URL.Query())
		if err != nil || log == nil {
			return err
		}
		answer = uncached(http.StatusAccepted, nil)
		return log.Delete()
	})
	if err != nil {
		answer = errorResponse(err)
	}
	answer.send(w)
}

func logToDelete(tx *sqlfile.Tx, query url.Values) (*shapes.Log, error) {
	handle := query.Get("handle")
	if handle != "" && !query.Has("table") {
		return shapes.FindHandle(tx, handle)
	}
	name, definition, err := parseDefinition(query)
	if err != nil {
		return nil, err
	}
	_, shape, err := compileShape(tx, name, definition)
	if err != nil {
		return nil, err
	}
	log, err := shape.Find(tx)
	if log != nil && handle != "" && handle != log.Handle {
		return nil, invalid("handle", "does not match the shape's definition")
	}
	return log, err
}

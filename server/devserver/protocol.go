package devserver

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"strings"
)

const exposedHeaders = "electric-cursor,electric-handle,electric-has-data,electric-offset,electric-schema," +
	"electric-up-to-date,electric-internal-known-error,retry-after"

// protocolRoutes serves the routes under /v1/: Electric's shapes and health check, and uploads.
func (s *Server) protocolRoutes() http.Handler {
	mux := http.NewServeMux()
	var shape http.Handler = http.HandlerFunc(s.serveShape)
	if s.config.Postgres != "" && s.config.Secret == "" {
		// Otherwise any site that the user visits could read a real database.
		shape = loopbackOnly(shape)
	}
	mux.Handle("GET /v1/shape", shape)
	mux.Handle("POST /v1/shape", shape)
	mux.Handle("DELETE /v1/shape", loopbackOnly(http.HandlerFunc(s.deleteShape)))
	mux.HandleFunc("OPTIONS /v1/shape", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Headers", "if-none-match,traceparent")
		w.Header().Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	})
	upload := loopbackOnlyWithCORS(http.HandlerFunc(s.serveUpload))
	mux.Handle("POST /v1/writes", upload)
	mux.Handle("OPTIONS /v1/writes", upload)
	mux.HandleFunc("GET /v1/health", func(w http.ResponseWriter, _ *http.Request) {
		if s.backend.ready() {
			jsonResponse(http.StatusOK, map[string]string{"status": "active"}).send(w)
		} else {
			jsonResponse(http.StatusAccepted, map[string]string{"status": "waiting"}).send(w)
		}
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

func (s *Server) serveShape(w http.ResponseWriter, r *http.Request) {
	input := readShapeInput(w, r)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	pending := &pendingRequest{record: s.requests.addShapeRequest(r, input), cancel: cancel}
	defer s.faults.onFinish(pending)
	serve := func(ctx context.Context, f *fault) response { return s.shapeResponse(ctx, r, input, f) }
	resp := s.withFaults(ctx, pending, serve, r.Header.Get("If-None-Match"))
	s.requests.recordResponse(pending.record, resp)
	if resp.events != nil {
		s.sendStream(ctx, w, resp, pending.record)
		return
	}
	resp.send(w)
}

// shapeResponse returns the response to a shape request. The fault, which may be nil, can distort what is read from the
// log. Any other effect of it comes later.
func (s *Server) shapeResponse(ctx context.Context, r *http.Request, input shapeInput, f *fault) response {
	if !s.hasValidSecret(r) {
		return unauthorized()
	}
	if input.failure != nil {
		return *input.failure
	}
	request, err := parseShapeRequest(input.query)
	if err != nil {
		return errorResponse(err)
	}
	request.fault = f
	resp := s.readShape(ctx, request)
	if r.Method == http.MethodPost && resp.status == http.StatusOK {
		resp.header.Set("Cache-Control", "no-cache")
	}
	return resp
}

func (s *Server) hasValidSecret(r *http.Request) bool {
	query := r.URL.Query()
	given := cmp.Or(query.Get("secret"), query.Get("api_secret"))
	return s.config.Secret == "" || subtle.ConstantTimeCompare([]byte(given), []byte(s.config.Secret)) == 1
}

// unauthorized returns the 401 for a wrong secret. As with Electric, it has no CORS headers: a page is never meant to
// hold the secret.
func unauthorized() response {
	resp := messageResponse(http.StatusUnauthorized, "Unauthorized: the secret parameter is missing or wrong")
	for _, name := range []string{"Allow-Origin", "Allow-Methods", "Expose-Headers"} {
		resp.header["Access-Control-"+name] = nil
	}
	return resp
}

// orNotModified turns the response into a 304 if the client has it already.
func (r response) orNotModified(ifNoneMatch string) response {
	etag := r.header.Get("Etag")
	for candidate := range strings.SplitSeq(ifNoneMatch, ",") {
		if etag != "" && strings.TrimPrefix(strings.TrimSpace(candidate), "W/") == etag {
			return response{status: http.StatusNotModified, header: r.header}
		}
	}
	return r
}

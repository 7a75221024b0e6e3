package proxy

import (
	"context"
	"io"
	"maps"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
)

// Handler serves [Rules] with net/http. It decides nothing itself.
type Handler struct {
	rules     *Rules
	transport http.RoundTripper
	keyFetch  singleflight.Group
}

// New reads the settings through getenv, and reports every one that is wrong.
// The transport must not follow redirects, and must decode what it asks to have compressed.
func New(getenv func(name string) string, transport http.RoundTripper) (*Handler, error) {
	rules, err := NewRules(getenv)
	if err != nil {
		return nil, err
	}
	return &Handler{rules: rules, transport: transport}, nil
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	verdict := h.rules.Authorize(r, false)
	if verdict.NeedsKeys {
		select {
		case <-h.keyFetch.DoChan("keys", h.fetchKeys):
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
		verdict = h.rules.Authorize(r, true)
	}
	if verdict.Answer != nil {
		writeAnswer(w, verdict.Answer)
		return
	}

	out, answer := h.rules.Forward(r, verdict.Definition)
	if answer != nil {
		writeAnswer(w, answer)
		return
	}
	response, err := h.transport.RoundTrip(out)
	if err != nil {
		writeAnswer(w, h.rules.Unreachable(r, err))
		return
	}
	defer response.Body.Close()

	answer = h.rules.Relay(r, response)
	writeAnswer(w, answer)
	if answer.Streams {
		streamBody(w, response.Body)
	}
}

// fetchKeys serves all the requests that wait for keys, so it does not end with the one that began it.
func (h *Handler) fetchKeys() (any, error) {
	keys := h.rules.Keys()
	plan := keys.Plan()
	time.Sleep(plan.Delay)
	ctx, cancel := context.WithTimeout(context.Background(), plan.Timeout)
	defer cancel()
	response, err := h.transport.RoundTrip(plan.Request.WithContext(ctx))
	if err != nil {
		keys.Fail(err)
		return nil, nil
	}
	defer response.Body.Close()
	keys.Receive(response)
	return nil, nil
}

func writeAnswer(w http.ResponseWriter, answer *Answer) {
	maps.Copy(w.Header(), answer.Header)
	w.WriteHeader(answer.Status)
	if len(answer.Body) > 0 {
		_, _ = w.Write(answer.Body)
	}
}

func streamBody(w http.ResponseWriter, body io.Reader) {
	// An event stream's headers must not wait for its first event.
	flush(w)
	_, err := io.Copy(flushWriter{w}, body)
	if err != nil {
		// Returning would end the body properly, and pass off a part of it as the whole.
		panic(http.ErrAbortHandler)
	}
}

type flushWriter struct{ to http.ResponseWriter }

func (f flushWriter) Write(data []byte) (int, error) {
	defer flush(f.to)
	return f.to.Write(data)
}

// flush ignores a failure, which the next write reports.
func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

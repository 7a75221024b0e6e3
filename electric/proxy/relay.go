package proxy

import (
	"io"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
)

// relay passes Electric's answer on as it arrives. Headers are copied by name, which leaves
// out those of its encoding and length, its CORS and cookies, and any meant for a CDN.
func relay(w http.ResponseWriter, response *http.Response) {
	var exposed []string
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		if strings.HasPrefix(name, "Electric-") || name == "Retry-After" || name == "Etag" {
			w.Header().Set(name, joined(response.Header, name))
			exposed = append(exposed, name)
		}
	}
	if exposed != nil {
		w.Header().Set("Access-Control-Expose-Headers", strings.Join(exposed, ", "))
	}
	if kind := joined(response.Header, "Content-Type"); kind != "" {
		w.Header().Set("Content-Type", kind)
	}
	w.Header().Set("Cache-Control", private(joined(response.Header, "Cache-Control")))
	// nginx would otherwise hold events back.
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(response.StatusCode)

	if err := stream(w, response.Body); err != nil {
		// Returning would end the body properly, and pass off a part of it as the whole.
		panic(http.ErrAbortHandler)
	}
}

// private keeps Electric's lifetimes for the user's browser alone. All users ask for the
// same URL, and some shared caches, Cloudflare's among them, may ignore Vary.
func private(cacheControl string) string {
	kept := []string{"private"}
	for directive := range strings.SplitSeq(strings.ToLower(cacheControl), ",") {
		directive = strings.TrimSpace(directive)
		switch name, _, _ := strings.Cut(directive, "="); name {
		case "max-age", "stale-while-revalidate", "must-revalidate", "no-cache", "no-store":
			kept = append(kept, directive)
		}
	}
	if len(kept) == 1 {
		kept = append(kept, "no-store")
	}
	return strings.Join(kept, ", ")
}

// joined returns a header's whole value, which syumai/workers splits at every comma.
func joined(header http.Header, name string) string {
	return strings.Join(header.Values(name), ",")
}

func stream(w http.ResponseWriter, body io.Reader) error {
	if runtime.GOOS == "js" {
		// Given this very writer, a fetched body hands over its JavaScript stream, and the runtime
		// moves the bytes without Go. A failure here means that the client has left.
		_, _ = io.Copy(w, body)
		return nil
	}
	// An event stream's headers must not wait for its first event.
	flush(w)
	_, err := io.Copy(flushWriter{w}, body)
	return err
}

type flushWriter struct{ to http.ResponseWriter }

func (f flushWriter) Write(data []byte) (int, error) {
	defer flush(f.to)
	return f.to.Write(data)
}

// flush ignores a failure, which the next write reports.
func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

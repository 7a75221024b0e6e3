package proxy

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// relayedHeader is what a client gets of Electric's headers. They are copied by name, which leaves
// out those of its encoding and length, its CORS and cookies, and any meant for a CDN.
func relayedHeader(electric http.Header) http.Header {
	header := http.Header{}
	var exposed []string
	for _, name := range slices.Sorted(maps.Keys(electric)) {
		if strings.HasPrefix(name, "Electric-") || name == "Retry-After" || name == "Etag" {
			header.Set(name, joinedHeader(electric, name))
			exposed = append(exposed, name)
		}
	}
	if exposed != nil {
		header.Set("Access-Control-Expose-Headers", strings.Join(exposed, ", "))
	}
	contentType := joinedHeader(electric, "Content-Type")
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	header.Set("Cache-Control", privateCacheControl(joinedHeader(electric, "Cache-Control")))
	// nginx would otherwise hold events back.
	header.Set("X-Accel-Buffering", "no")
	return header
}

// privateCacheControl keeps Electric's lifetimes for the user's browser alone. All users ask for the
// same URL, and some shared caches, Cloudflare's among them, may ignore Vary.
func privateCacheControl(cacheControl string) string {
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

// joinedHeader returns a header's whole value, which may have come on several lines.
func joinedHeader(header http.Header, name string) string {
	return strings.Join(header.Values(name), ",")
}

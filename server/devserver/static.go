package devserver

import (
	"net/http"
	"path"
	"regexp"
)

// hashedAsset matches what bundlers emit, such as /assets/index-Bx3_k9aQ.js.
var hashedAsset = regexp.MustCompile(`/assets/.*[-.][\w-]{8,}(\.\w+)+$`)

func staticFiles(dir string) http.Handler {
	files := http.FileServer(http.Dir(dir))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// FileServer drops both headers from its errors, so a 404 is not cached.
		w.Header().Set("Cache-Control", "no-cache")
		if hashedAsset.MatchString(r.URL.Path) {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		// Streaming compilation needs this exact type, whatever the system's MIME table says.
		if path.Ext(r.URL.Path) == ".wasm" {
			w.Header().Set("Content-Type", "application/wasm")
		}
		files.ServeHTTP(w, r)
	})
}

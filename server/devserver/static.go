package devserver

import (
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
)

// hashedAsset matches what bundlers emit, such as /assets/index-Bx3_k9aQ.js.
var hashedAsset = regexp.MustCompile(`/assets/.*[-.][\w-]{8,}(\.\w+)+$`)

// takesBrotli matches an Accept-Encoding that lists brotli as browsers do, with no weight.
var takesBrotli = regexp.MustCompile(`(^|,)\s*br\s*(,|$)`)

func staticFiles(dir string) http.Handler {
	files := http.FileServer(http.Dir(dir))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// FileServer drops these headers from its errors, so a 404 is not cached.
		w.Header().Set("Cache-Control", "no-cache")
		if hashedAsset.MatchString(r.URL.Path) {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		contentType := contentTypeOf(r.URL.Path)
		if contentType == "" {
			files.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Add("Vary", "Accept-Encoding")
		if takesBrotli.MatchString(r.Header.Get("Accept-Encoding")) && hasBrotliCopy(os.DirFS(dir), r.URL.Path) {
			w.Header().Set("Content-Encoding", "br")
			r = r.Clone(r.Context())
			r.URL.Path += ".br"
		}
		files.ServeHTTP(w, r)
	})
}

// contentTypeOf is empty if a file's name does not tell its type.
func contentTypeOf(name string) string {
	// Streaming compilation needs this exact type, whatever the system's MIME table says.
	if path.Ext(name) == ".wasm" {
		return "application/wasm"
	}
	return mime.TypeByExtension(path.Ext(name))
}

// hasBrotliCopy reports whether there is both a file at a URL's path, and a copy of it with .br after its name.
func hasBrotliCopy(files fs.FS, urlPath string) bool {
	name := strings.TrimPrefix(urlPath, "/")
	_, plainErr := fs.Stat(files, name)
	_, copyErr := fs.Stat(files, name+".br")
	return plainErr == nil && copyErr == nil
}

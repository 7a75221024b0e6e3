package devserver

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// loopbackOnly keeps other sites from changing data through the user's browser.
// The Origin header reveals a cross-site request, and the Host header reveals DNS rebinding.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback("//" + r.Host):
			messageResponse(http.StatusForbidden, fmt.Sprintf("Host %q is not loopback; use 127.0.0.1 or localhost", r.Host)).send(w)
		case origin != "" && !isLoopback(origin):
			messageResponse(http.StatusForbidden, fmt.Sprintf("Origin %q is not loopback; use 127.0.0.1 or localhost", origin)).send(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// loopbackOnlyWithCORS also answers preflights, since an app's own development server is usually on another port.
func loopbackOnlyWithCORS(next http.Handler) http.Handler {
	return loopbackOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowOrigin(w, r)
		if r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.Header().Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	}))
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := strings.ToLower(parsed.Hostname())
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

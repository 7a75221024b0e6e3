package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// allowedOrigins are the origins whose pages may read the proxy's answers. The list is no access control: a browser
// never attaches a bearer token by itself, so the token alone grants access.
type allowedOrigins []string

func parseOrigins(setting string) (allowedOrigins, error) {
	list := strings.Fields(strings.ReplaceAll(setting, ",", " "))
	for _, origin := range list {
		if origin != "*" && !isOrigin(origin) {
			return nil, fmt.Errorf("ALLOWED_ORIGINS: no browser sends %q; write an origin like https://app.example.com, in lower case, without a path, wildcard or default port", origin)
		}
	}
	return list, nil
}

func isOrigin(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || strings.Contains(u.Host, "*") {
		return false
	}
	hasDefaultPort := (u.Scheme == "http" && u.Port() == "80") || (u.Scheme == "https" && u.Port() == "443")
	return !hasDefaultPort && text == strings.ToLower(u.Scheme+"://"+u.Host)
}

func (o allowedOrigins) contains(origin string) bool {
	return origin != "" && (slices.Contains(o, origin) || slices.Contains(o, "*"))
}

// addCORSHeaders lets a page of this origin read the answer, if it is listed.
func (o allowedOrigins) addCORSHeaders(answer http.Header, origin string) {
	if !o.contains(origin) {
		return
	}
	answer.Set("Access-Control-Allow-Origin", origin)
	// The client limits its connections unless it can see that they are multiplexed, which takes this header.
	answer.Set("Timing-Allow-Origin", origin)
}

// preflight answers an OPTIONS request. That needs no token, since a browser sends none with it.
func (o allowedOrigins) preflight(origin string) *Answer {
	if !o.contains(origin) {
		return refuse(http.StatusForbidden, "this origin is not in ALLOWED_ORIGINS").answer()
	}
	header := http.Header{}
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	// The wildcard does not cover Authorization. An app's other headers are let in, and go no further.
	header.Set("Access-Control-Allow-Headers", "Authorization, *")
	header.Set("Access-Control-Max-Age", "86400")
	return &Answer{Status: http.StatusNoContent, Header: header}
}

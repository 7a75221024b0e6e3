// Package proxy stands between browsers and Electric. It checks a user's token, and
// asks Electric for the shape that the token's claims select; see docs/reference/proxy.md.
//
// A request chooses a shape by name, perhaps a partition of it, a position in its log and a
// subset. Only the settings and the token say which rows it can reach.
//
// [Rules] makes every decision, and reaches no network. Two hosts move the bytes: [Handler]
// with net/http, and worker/index.mjs with Cloudflare's fetch.
package proxy

import (
	"errors"
	"log"
	"net/http"
	"net/url"
	"strings"
)

// routePrefix precedes a shape's name in the path.
const routePrefix = "/shapes/"

// Rules decides what is asked of Electric, and what a client is answered. A host takes each request
// through Authorize, Forward, and then Relay or Unreachable, and stops at the first [Answer].
//
// Rules keeps nothing about a request between those steps. So a waiting poll costs it no memory, and
// a host may abandon a request at any point, as a Worker does without notice when its client leaves.
type Rules struct {
	origins  allowedOrigins
	verifier verifier
	shapes   map[string]shape
	electric upstream
}

// NewRules reads the settings through getenv, and reports every one that is wrong.
func NewRules(getenv func(name string) string) (*Rules, error) {
	electric, electricErr := newUpstream(getenv)
	verifier, verifierErr := newVerifier(getenv)
	origins, originsErr := parseOrigins(getenv("ALLOWED_ORIGINS"))
	shapes, shapesErr := parseShapes(getenv("SHAPES"))
	err := errors.Join(electricErr, verifierErr, originsErr, shapesErr)
	if err != nil {
		return nil, err
	}
	return &Rules{origins: origins, verifier: verifier, shapes: shapes, electric: electric}, nil
}

// Answer is the proxy's HTTP response to a client. In this package a "response" is always one that the proxy receives,
// from Electric or from the key server.
type Answer struct {
	Status int
	Header http.Header
	// Body is the whole body, unless Streams is set.
	Body []byte
	// Streams says that the body is Electric's, to be passed on as it arrives.
	Streams bool
}

// Verdict is the outcome of Authorize. Exactly one of its fields is set.
type Verdict struct {
	// Answer ends the request.
	Answer *Answer
	// NeedsKeys tells the host to have [Rules.Keys] fetched, and then to call Authorize again.
	NeedsKeys bool
	// Definition is the shape that the user may read, as a query string for Forward.
	Definition string
}

// Authorize checks a request without reading its body. Once keysFetched says that the request
// has waited for a fetch of the keys, whether or not that succeeded, the verdict is final.
func (rules *Rules) Authorize(r *http.Request, keysFetched bool) Verdict {
	definition, answer := rules.authorize(r, keysFetched)
	if answer != nil {
		return Verdict{Answer: rules.addCommonHeaders(r, answer)}
	}
	return Verdict{NeedsKeys: definition == nil, Definition: definition.Encode()}
}

// authorize returns neither a definition nor an answer if the keys must be fetched first.
func (rules *Rules) authorize(r *http.Request, keysFetched bool) (url.Values, *Answer) {
	if r.Method == http.MethodOptions {
		return nil, rules.origins.preflight(r.Header.Get("Origin"))
	}
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		answer := refuse(http.StatusMethodNotAllowed, "shapes are read with GET or POST").answer()
		answer.Header.Set("Allow", "GET, POST, OPTIONS")
		return nil, answer
	}

	// The token comes first, so that a stranger cannot learn which shapes there are.
	claims, err := rules.verifier.verify(r.Header, keysFetched)
	switch {
	case errors.Is(err, errNeedsKeys):
		return nil, nil
	case errors.Is(err, errKeysUnavailable):
		return nil, keysUnavailable()
	case err != nil:
		return nil, refuse(http.StatusUnauthorized, "%v", err).answer()
	}

	name, routed := strings.CutPrefix(r.URL.Path, routePrefix)
	shape, known := rules.shapes[name]
	if !routed || !known {
		return nil, refuse(http.StatusNotFound, "there is no such shape; the path is %sNAME, for a name in SHAPES", routePrefix).answer()
	}
	definition, refused := shape.definitionFor(claims, r.URL.RawQuery)
	if refused != nil {
		return nil, refused.answer()
	}
	return definition, nil
}

// Keys returns the keys of JWT_JWKS_URL, or nil without that setting.
func (rules *Rules) Keys() *KeySet { return rules.verifier.keySet }

// Forward returns the request to send to Electric, or else an answer. It reads up to
// [RequestBodyLimit] bytes of the body. The host must not follow a redirect.
func (rules *Rules) Forward(r *http.Request, definition string) (*http.Request, *Answer) {
	client, refused := readRequest(r)
	if refused != nil {
		return nil, rules.addCommonHeaders(r, refused.answer())
	}
	out, err := rules.electric.newRequest(r.Context(), definition, client)
	if err != nil {
		return nil, rules.Unreachable(r, err)
	}
	return out, nil
}

// Relay returns the answer for Electric's response, whose body the host has decompressed.
// It reads up to [ErrorBodyLimit] bytes of that body.
func (rules *Rules) Relay(r *http.Request, response *http.Response) *Answer {
	status := response.StatusCode
	answer := &Answer{Status: status, Header: relayedHeader(response.Header)}
	switch {
	case status >= http.StatusBadRequest:
		answer.Header.Set("Content-Type", "application/json")
		answer.Body = rules.electric.errorBody(response)
	case status >= http.StatusMultipleChoices && status != http.StatusNotModified:
		// Followed or passed on, a redirect could carry the secret elsewhere.
		answer = refuse(http.StatusBadGateway, "Electric answered with a redirect (%d); set ELECTRIC_URL to its final address", status).answer()
	default:
		answer.Streams = true
	}
	return rules.addCommonHeaders(r, answer)
}

// Unreachable returns the answer for a request that got no response from Electric.
func (rules *Rules) Unreachable(r *http.Request, cause error) *Answer {
	clientLeft := r.Context().Err() != nil
	if !clientLeft {
		log.Printf("Electric could not be reached: %s", rules.electric.redact(cause.Error()))
	}
	return rules.addCommonHeaders(r, refuse(http.StatusBadGateway, "Electric could not be reached").answer())
}

// addCommonHeaders adds the headers of every answer, which keep it to the user and the page that asked.
func (rules *Rules) addCommonHeaders(r *http.Request, answer *Answer) *Answer {
	answer.Header.Set("Vary", "Authorization, Origin")
	answer.Header.Set("X-Content-Type-Options", "nosniff")
	rules.origins.addCORSHeaders(answer.Header, r.Header.Get("Origin"))
	return answer
}

package proxy_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/proxy"
)

const (
	electricSecret = "s3cret of/Electric"
	jwtSecret      = "a key that signs only the tokens of tests"
	app            = "https://app.example.com"
	notes          = "/shapes/notes?offset=-1"
)

type settings map[string]string

// getenv serves working settings, with these changes.
func (s settings) getenv(name string) string {
	all := settings{
		"ELECTRIC_URL":    "http://127.0.0.1:3000",
		"ELECTRIC_SECRET": electricSecret,
		"JWT_SECRET":      jwtSecret,
		"ALLOWED_ORIGINS": "http://localhost:5173, " + app,
		"SHAPES":          `{"notes": {"table": "notes", "where": "owner = $1 OR shared", "claims": ["sub"], "columns": ["id", "owner"]}}`,
	}
	maps.Copy(all, s)
	return all[name]
}

// rig is a proxy, and the transport that plays its Electric without a network.
type rig struct {
	proxy *proxy.Handler
	// answer and failure are what Electric does. Without either it answers 200.
	answer  http.HandlerFunc
	failure error
	// asked and bodies are what reached Electric.
	asked  []*http.Request
	bodies []string
}

func newRig(t testing.TB, changes settings) *rig {
	r := &rig{answer: func(http.ResponseWriter, *http.Request) {}}
	var err error
	r.proxy, err = proxy.New(changes.getenv, r)
	require.NoError(t, err)
	return r
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body)
	}
	r.asked = append(r.asked, request)
	r.bodies = append(r.bodies, string(body))
	if r.failure != nil {
		return nil, r.failure
	}
	recorder := httptest.NewRecorder()
	r.answer(recorder, request)
	return recorder.Result(), nil
}

// newRequest is the user "a"'s, from the app's origin, unless headers, in pairs, say otherwise.
func newRequest(method, target, body string, headers ...string) *http.Request {
	request := httptest.NewRequest(method, target, strings.NewReader(body))
	request.Header.Set("Authorization", bearer(jwt.MapClaims{"sub": "a"}))
	request.Header.Set("Origin", app)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func (r *rig) send(method, target, body string, headers ...string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	r.proxy.ServeHTTP(recorder, newRequest(method, target, body, headers...))
	return recorder
}

func (r *rig) get(target string, headers ...string) *httptest.ResponseRecorder {
	return r.send(http.MethodGet, target, "", headers...)
}

// refused checks that an answer is the proxy's own, that the app can read it, and that Electric was not asked.
func (r *rig) refused(t *testing.T, answer *httptest.ResponseRecorder, status int, message string) {
	t.Helper()
	require.Equal(t, status, answer.Code, answer.Body)
	require.Contains(t, answer.Body.String(), message)
	require.Equal(t, app, answer.Header().Get("Access-Control-Allow-Origin"))
	require.Equal(t, "no-store", answer.Header().Get("Cache-Control"))
	require.Empty(t, r.asked)
}

func bearer(claims jwt.MapClaims) string {
	return signed(jwt.SigningMethodHS256, []byte(jwtSecret), claims)
}

// signed returns an Authorization header. Its token is good for an hour, unless exp is given; nil leaves it out.
func signed(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
	all := jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	if all["exp"] == nil {
		delete(all, "exp")
	}
	token, err := jwt.NewWithClaims(method, all).SignedString(key)
	if err != nil {
		panic(err)
	}
	return "Bearer " + token
}

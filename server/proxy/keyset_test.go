package proxy_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/proxy"
)

type fields = map[string]any

// signer is a provider's key. Changes to its JWK, to a token's header or to its claims go in copies.
type signer struct {
	method              jwt.SigningMethod
	private             any
	jwk, header, claims fields
}

// newSigner writes the JWK by hand, so that the proxy's library is not its own judge.
func newSigner(id string, method jwt.SigningMethod, private crypto.Signer) signer {
	encode := base64.RawURLEncoding.EncodeToString
	var jwk fields
	switch public := private.Public().(type) {
	case *rsa.PublicKey:
		jwk = fields{"kty": "RSA", "n": encode(public.N.Bytes()), "e": "AQAB"}
	case *ecdsa.PublicKey:
		point := must(public.Bytes())[1:]
		half := len(point) / 2
		jwk = fields{"kty": "EC", "crv": public.Params().Name, "x": encode(point[:half]), "y": encode(point[half:])}
	case ed25519.PublicKey:
		jwk = fields{"kty": "OKP", "crv": "Ed25519", "x": encode(public)}
	}
	jwk["kid"] = id
	claims := fields{"sub": "a", "iss": "us", "aud": "sync", "exp": time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).Unix()}
	return signer{method, private, jwk, fields{"kid": id}, claims}
}

func edSigner(id string) signer {
	_, private, _ := ed25519.GenerateKey(rand.Reader)
	return newSigner(id, jwt.SigningMethodEdDSA, private)
}

func ecSigner(id string, method jwt.SigningMethod, curve elliptic.Curve) signer {
	return newSigner(id, method, must(ecdsa.GenerateKey(curve, rand.Reader)))
}

// changed returns a copy with one field set, or removed if the value is nil.
func changed(original fields, name string, value any) fields {
	copied := maps.Clone(original)
	copied[name] = value
	if value == nil {
		delete(copied, name)
	}
	return copied
}

func (s signer) withJWK(name string, value any) signer {
	s.jwk = changed(s.jwk, name, value)
	return s
}

func (s signer) withHeader(name string, value any) signer {
	s.header = changed(s.header, name, value)
	return s
}

func (s signer) withClaim(name string, value any) signer {
	s.claims = changed(s.claims, name, value)
	return s
}

func (s signer) signingWith(method jwt.SigningMethod, private any) signer {
	s.method, s.private = method, private
	return s
}

func (s signer) bearer() string {
	token := jwt.NewWithClaims(s.method, jwt.MapClaims(s.claims))
	maps.Copy(token.Header, s.header)
	return "Bearer " + must(token.SignedString(s.private))
}

func publishing(signers ...signer) http.HandlerFunc {
	keys := []fields{}
	for _, s := range signers {
		keys = append(keys, s.jwk)
	}
	return answering(http.StatusOK, nil, string(must(json.Marshal(fields{"keys": keys}))))
}

func keySettings(address string) settings {
	return settings{"JWT_SECRET": "", "JWT_JWKS_URL": address, "JWT_ISSUER": "us", "JWT_AUDIENCE": "sync"}
}

// provider is a proxy, and the transport that plays its key server and an Electric that answers 200.
type provider struct {
	proxy   *proxy.Handler
	keys    http.HandlerFunc
	fetches atomic.Int32
}

func newProvider(t *testing.T, keys http.HandlerFunc, changes settings) *provider {
	all := keySettings("https://localhost/keys")
	maps.Copy(all, changes)
	p := &provider{keys: keys}
	var err error
	p.proxy, err = proxy.New(all.getenv, p)
	require.NoError(t, err)
	return p
}

func (p *provider) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if request.URL.Path == "/v1/shape" {
		return recorder.Result(), nil
	}
	p.fetches.Add(1)
	if p.keys == nil {
		return nil, errors.New("connection refused")
	}
	p.keys(recorder, request)
	err := request.Context().Err()
	if err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func ask(handler http.Handler, s signer) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, newRequest(http.MethodGet, notes, "", "Authorization", s.bearer()))
	return recorder
}

// expect checks the status of a request with this signer's token, and the count of fetches after it.
func (p *provider) expect(t *testing.T, s signer, status, fetches int) {
	t.Helper()
	answer := ask(p.proxy, s)
	require.Equal(t, status, answer.Code, answer.Body)
	require.EqualValues(t, fetches, p.fetches.Load())
}

func TestKeysOfEveryKindComeFromAKeyServer(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	signers := []signer{
		newSigner("rs", jwt.SigningMethodRS256, rsaKey).withJWK("alg", "RS256").withJWK("use", "sig"),
		newSigner("ps", jwt.SigningMethodPS512, rsaKey).withJWK("key_ops", []string{"verify"}),
		ecSigner("p256", jwt.SigningMethodES256, elliptic.P256()),
		ecSigner("p384", jwt.SigningMethodES384, elliptic.P384()),
		ecSigner("p521", jwt.SigningMethodES512, elliptic.P521()),
		edSigner("ed"),
		// RFC 7517 lets keys of different kinds share an id.
		edSigner("rs"),
		edSigner("").withJWK("kid", nil).withHeader("kid", nil),
	}
	unusable := []signer{{jwk: fields{"kty": "future"}}, {jwk: fields{"kty": "RSA", "use": 7}}, {jwk: nil}}
	var fetches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/shape" {
			return
		}
		fetches.Add(1)
		assert.Equal(t, "/keys?p=policy", r.URL.RequestURI())
		assert.Empty(t, r.Header.Get("Authorization"))
		publishing(append(unusable, signers...)...)(w, r)
	}))
	defer server.Close()
	all := keySettings(server.URL + "/keys?p=policy")
	all["ELECTRIC_URL"] = server.URL
	handler, err := proxy.New(all.getenv, server.Client().Transport)
	require.NoError(t, err)

	for _, s := range signers {
		answer := ask(handler, s)
		assert.Equal(t, http.StatusOK, answer.Code, "%v: %s", s.jwk, answer.Body)
	}
	assert.EqualValues(t, 1, fetches.Load())
}

func TestPublishedKeysAdmitOnlyTheirOwnTokens(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	good := newSigner("k", jwt.SigningMethodRS256, rsaKey)
	small := newSigner("k", jwt.SigningMethodRS256, must(rsa.GenerateKey(rand.Reader, 1024)))
	ed, stranger := edSigner("k"), edSigner("k")
	hmac := good.signingWith(jwt.SigningMethodHS256, []byte(jwtSecret))
	hmac.jwk = fields{"kty": "oct", "kid": "k", "k": base64.RawURLEncoding.EncodeToString([]byte(jwtSecret))}
	seed := base64.RawURLEncoding.EncodeToString(ed.private.(ed25519.PrivateKey).Seed())

	for name, c := range map[string]struct {
		published, token signer
		cause            string
	}{
		"another key under the id": {ed, stranger, "signature is invalid"},
		"another id":               {ed, ed.withHeader("kid", "other"), "lists no key"},
		"no id, and another key":   {ed, stranger.withHeader("kid", nil), "lists no key"},
		"a key in the token":       {ed, stranger.withHeader("jwk", stranger.jwk), "signature is invalid"},
		"the public key as secret": {good, good.signingWith(jwt.SigningMethodHS256, []byte(publicPEM(rsaKey))), "method HS256"},
		"unsigned":                 {good, good.signingWith(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType), "method none"},
		"another kind's algorithm": {good, ed, "lists no key"},
		"not the key's alg":        {good.withJWK("alg", "PS256"), good, "lists no key"},
		"an alg of another kind":   {good.withJWK("alg", "RSA-OAEP"), good, "lists no key"},
		"a key for encryption":     {good.withJWK("use", "enc"), good, "lists no key"},
		"a key for other uses":     {good.withJWK("key_ops", []string{"encrypt"}), good, "lists no key"},
		"a small key":              {small, small, "lists no key"},
		"a published secret":       {hmac, hmac, "method HS256"},
		"a published private key":  {ed.withJWK("d", seed), ed, "lists no key"},
		"expired":                  {ed, ed.withClaim("exp", 1), "expired"},
		"never expiring":           {ed, ed.withClaim("exp", nil), "exp claim is required"},
		"another issuer":           {ed, ed.withClaim("iss", "them"), "invalid issuer"},
		"another audience":         {ed, ed.withClaim("aud", "mail"), "invalid audience"},
	} {
		t.Run(name, func(t *testing.T) {
			answer := ask(newProvider(t, publishing(c.published), nil).proxy, c.token)
			assert.Equal(t, http.StatusUnauthorized, answer.Code)
			assert.Contains(t, answer.Body.String(), c.cause)
		})
	}
}

func TestATokenWithAnAudienceNeedsTheSetting(t *testing.T) {
	key := edSigner("k")
	p := newProvider(t, publishing(key), settings{"JWT_AUDIENCE": ""})
	p.expect(t, key.withClaim("aud", nil), http.StatusOK, 1)
	p.expect(t, key, http.StatusUnauthorized, 1)
	assert.Contains(t, ask(p.proxy, key).Body.String(), "JWT_AUDIENCE")
}

// The tests below run on synctest's clock, which moves only while every goroutine waits.

func TestANewKeyIsFetchedAtOnce(t *testing.T) {
	for name, id := range map[string]any{"with a kid": "new", "without one": nil} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				old, next := edSigner("old"), edSigner("new").withHeader("kid", id)
				p := newProvider(t, publishing(old), nil)
				p.expect(t, old, http.StatusOK, 1)

				time.Sleep(5 * time.Second)
				p.keys = publishing(old, next)
				asked := time.Now()
				p.expect(t, next, http.StatusOK, 2)
				p.expect(t, old, http.StatusOK, 2)
				assert.Zero(t, time.Since(asked))
			})
		})
	}
}

func TestUnknownKeysShareOneFetchEveryFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, next := edSigner("old"), edSigner("new")
		p := newProvider(t, publishing(old), nil)
		began := time.Now()
		p.expect(t, old, http.StatusOK, 1)

		p.keys = publishing(old, next)
		var waiting sync.WaitGroup
		for i := range 20 {
			waiting.Go(func() { assert.Equal(t, http.StatusUnauthorized, ask(p.proxy, edSigner(fmt.Sprint(i))).Code) })
		}
		synctest.Wait()
		p.expect(t, old, http.StatusOK, 1)
		assert.Zero(t, time.Since(began), "a known key waits for nothing")

		p.expect(t, next, http.StatusOK, 2)
		waiting.Wait()
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.EqualValues(t, 2, p.fetches.Load())
	})
}

func TestARemovedKeyLastsFiveMinutes(t *testing.T) {
	for name, remaining := range map[string][]signer{"beside another": {edSigner("new")}, "the last one": nil} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				old := edSigner("old")
				p := newProvider(t, publishing(old), nil)
				p.expect(t, old, http.StatusOK, 1)

				p.keys = publishing(remaining...)
				time.Sleep(5*time.Minute - time.Second)
				p.expect(t, old, http.StatusOK, 1)
				time.Sleep(time.Second)
				p.expect(t, old, http.StatusUnauthorized, 2)
			})
		})
	}
}

func TestKnownKeysOutlastAnOutageForFifteenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := edSigner("k")
		p := newProvider(t, publishing(key), nil)
		p.expect(t, key, http.StatusOK, 1)

		p.keys = nil
		time.Sleep(15*time.Minute - time.Second)
		p.expect(t, key, http.StatusOK, 2)
		p.expect(t, key.withClaim("exp", 1), http.StatusUnauthorized, 2)
		time.Sleep(time.Second)
		p.expect(t, key, http.StatusServiceUnavailable, 2)
	})
}

func TestOnlyTheKeyServerCanShowThatAKeyIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := edSigner("k")
		p := newProvider(t, publishing(key), nil)
		p.expect(t, key, http.StatusOK, 1)

		p.keys = nil
		p.expect(t, edSigner("perhaps new"), http.StatusServiceUnavailable, 2)
		p.expect(t, key, http.StatusOK, 2)
	})
}

func TestAFailingKeyServerIsA503UntilItRecovers(t *testing.T) {
	for name, failure := range map[string]http.HandlerFunc{
		"down":               nil,
		"silent":             func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"an error":           answering(http.StatusInternalServerError, nil, `{"keys": []}`),
		"a 401":              answering(http.StatusUnauthorized, nil, ""),
		"a redirect":         answering(http.StatusFound, http.Header{"Location": {"/other"}}, ""),
		"a page":             answering(http.StatusOK, nil, "<html>"),
		"the discovery page": answering(http.StatusOK, nil, `{"jwks_uri": "/other"}`),
		"too long":           answering(http.StatusOK, nil, `{"keys": []}`+strings.Repeat(" ", 1<<20)),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				key := edSigner("k")
				p := newProvider(t, failure, nil)
				answer := ask(p.proxy, key)
				assert.Equal(t, http.StatusServiceUnavailable, answer.Code)
				assert.Subset(t, answer.Header(), http.Header{
					"Retry-After": {"5"}, "Access-Control-Expose-Headers": {"Retry-After"},
					"Access-Control-Allow-Origin": {app}, "Cache-Control": {"no-store"},
				})

				p.keys = publishing(key)
				p.expect(t, key, http.StatusServiceUnavailable, 1)
				time.Sleep(5 * time.Second)
				p.expect(t, key, http.StatusOK, 2)
			})
		})
	}
}

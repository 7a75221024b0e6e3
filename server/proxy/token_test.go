package proxy_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

func TestBadTokensGet401(t *testing.T) {
	user := jwt.MapClaims{"sub": "a"}
	own, other := strings.Split(bearer(user), "."), strings.Split(bearer(jwt.MapClaims{"sub": "b"}), ".")
	pinned := settings{"JWT_ISSUER": "us", "JWT_AUDIENCE": "sync"}
	for name, c := range map[string]struct {
		settings      settings
		header, cause string
	}{
		"missing":           {nil, "", "send a token"},
		"another scheme":    {nil, strings.Replace(bearer(user), "Bearer", "Basic", 1), "send a token"},
		"malformed":         {nil, "Bearer a.b", "malformed"},
		"another key":       {nil, signed(jwt.SigningMethodHS256, []byte("another"), user), "signature is invalid"},
		"changed claims":    {nil, own[0] + "." + other[1] + "." + own[2], "signature is invalid"},
		"unsigned":          {nil, signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, user), "method none"},
		"another algorithm": {nil, signed(jwt.SigningMethodHS512, []byte(jwtSecret), user), "method HS512"},
		"expired":           {nil, bearer(jwt.MapClaims{"sub": "a", "exp": time.Now().Unix() - 1}), "expired"},
		"expired at zero":   {nil, bearer(jwt.MapClaims{"sub": "a", "exp": 0}), "expired"},
		"never expiring":    {nil, bearer(jwt.MapClaims{"sub": "a", "exp": nil}), "exp claim is required"},
		"not yet valid":     {nil, bearer(jwt.MapClaims{"sub": "a", "nbf": time.Now().Unix() + 3600}), "not valid yet"},
		"another issuer":    {pinned, bearer(jwt.MapClaims{"sub": "a", "iss": "them", "aud": "sync"}), "invalid issuer"},
		"another audience":  {pinned, bearer(jwt.MapClaims{"sub": "a", "iss": "us", "aud": "mail"}), "invalid audience"},
		"no audience":       {pinned, bearer(jwt.MapClaims{"sub": "a", "iss": "us"}), "aud claim is required"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.settings)
			answer := r.get(notes, "Authorization", c.header)
			r.refused(t, answer, http.StatusUnauthorized, c.cause)
			require.Equal(t, "Bearer", answer.Header().Get("WWW-Authenticate"))
		})
	}
}

func TestIssuerAndAudienceCanMatch(t *testing.T) {
	r := newRig(t, settings{"JWT_ISSUER": "us", "JWT_AUDIENCE": "sync"})
	header := bearer(jwt.MapClaims{"sub": "a", "iss": "us", "aud": []string{"mail", "sync"}})
	require.Equal(t, http.StatusOK, r.get(notes, "Authorization", strings.Replace(header, "Bearer", "bearer", 1)).Code)
}

func TestAPublicKeyPinsItsAlgorithms(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	for method, key := range map[jwt.SigningMethod]crypto.Signer{
		jwt.SigningMethodRS256: rsaKey,
		jwt.SigningMethodPS384: rsaKey,
		jwt.SigningMethodES256: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		jwt.SigningMethodES384: must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		jwt.SigningMethodES512: must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
		jwt.SigningMethodEdDSA: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
	} {
		t.Run(method.Alg(), func(t *testing.T) {
			user, public := jwt.MapClaims{"sub": "a"}, publicPEM(key)
			r := newRig(t, settings{"JWT_SECRET": "", "JWT_PUBLIC_KEY": public})
			forged := signed(jwt.SigningMethodHS256, []byte(public), user)
			r.refused(t, r.get(notes, "Authorization", forged), http.StatusUnauthorized, "method HS256")
			require.Equal(t, http.StatusOK, r.get(notes, "Authorization", signed(method, key, user)).Code)
		})
	}
}

func publicPEM(key crypto.Signer) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(key.Public()))}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

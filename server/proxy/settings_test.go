package proxy_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/proxy"
)

func TestWrongSettingsAreNamed(t *testing.T) {
	good := publicPEM(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	public := func(text string) settings { return settings{"JWT_SECRET": "", "JWT_PUBLIC_KEY": text} }
	shape := func(fields string) settings { return settings{"SHAPES": `{"s": {"table": "t", ` + fields + `}}`} }
	for _, c := range []struct {
		settings settings
		want     string
	}{
		{settings{"ELECTRIC_URL": "localhost:3000"}, "ELECTRIC_URL"},
		{settings{"ELECTRIC_URL": "ftp://localhost"}, "ELECTRIC_URL"},
		{settings{"ELECTRIC_URL": "http://user:hunter2@localhost"}, "ELECTRIC_URL"},
		{settings{"ELECTRIC_URL": "http://localhost/?secret=hunter2"}, "ELECTRIC_URL"},
		{settings{"JWT_SECRET": "hunter2"}, "at least 32 bytes"},
		{settings{"JWT_SECRET": good}, "belongs in JWT_PUBLIC_KEY"},
		{settings{"JWT_PUBLIC_KEY": good}, "exactly one"},
		{settings{"JWT_JWKS_URL": "https://localhost/keys"}, "exactly one"},
		{settings{"JWT_SECRET": "", "JWT_JWKS_URL": "https://localhost/keys"}, "JWT_ISSUER"},
		{keySettings("http://auth.example.com/keys"), "plain http is for localhost only"},
		{keySettings("http://localhost.example.com/keys"), "plain http is for localhost only"},
		{keySettings("https://user:hunter2@localhost/keys"), "JWT_JWKS_URL"},
		{keySettings("https:///keys"), "JWT_JWKS_URL"},
		{keySettings("://hunter2"), "JWT_JWKS_URL"},
		{public("hunter2"), "one PEM block"},
		{public(good + good), "one PEM block"},
		{public("-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----"), "JWT_PUBLIC_KEY: asn1"},
		{public(publicPEM(must(rsa.GenerateKey(rand.Reader, 1024)))), "at least 2048 bits"},
		{public(publicPEM(must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader)))), "P-256"},
		{settings{"ALLOWED_ORIGINS": app + "/"}, "ALLOWED_ORIGINS"},
		{settings{"ALLOWED_ORIGINS": app + ":443"}, "ALLOWED_ORIGINS"},
		{settings{"ALLOWED_ORIGINS": "https://*.example.com"}, "ALLOWED_ORIGINS"},
		{settings{"ALLOWED_ORIGINS": "null"}, "ALLOWED_ORIGINS"},
		{settings{"SHAPES": `{}`}, "SHAPES: expected JSON"},
		{settings{"SHAPES": `{"s": {"table": "t"},}`}, "invalid character"},
		{settings{"SHAPES": `{"a/b": {"table": "t"}}`}, "only letters"},
		{settings{"SHAPES": `{"s": null}`}, `SHAPES: "s": table is missing`},
		{shape(`"wehre": "a = 1"`), `unknown field "wehre"`},
		{shape(`"where": "a = $1"`), "1 placeholders, but claims has 0"},
		{shape(`"where": "a = '$1'", "claims": ["sub"]`), `no $1 for the claim "sub"`},
		{shape(`"where": "a = $1 AND b = $3", "claims": ["sub", "team"]`), `no $2 for the claim "team"`},
		{shape(`"where": "a = $1", "claims": [7]`), "a claim is a name"},
		{shape(`"where": "a = $1", "claims": [null]`), "a claim is a name"},
		{shape(`"where": "a) OR (b"`), "where closes a parenthesis"},
		{shape(`"where": "a OR b -- shared"`), "where has a comment"},
		{shape(`"where": "a OR b /* shared"`), "where has a comment"},
		{shape(`"columns": []`), "is empty"},
		{shape(`"queryable_columns": []`), "is empty"},
		{shape(`"columns": ["id", "a"], "queryable_columns": ["id"]`), `"a" is in columns`},
	} {
		_, err := proxy.New(c.settings.getenv, nil)
		if assert.ErrorContains(t, err, c.want, c.settings) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestNothingHasADefault(t *testing.T) {
	_, err := proxy.New(func(string) string { return "" }, nil)
	for _, name := range []string{"ELECTRIC_URL", "ELECTRIC_SECRET", "JWT_SECRET", "SHAPES"} {
		assert.ErrorContains(t, err, name)
	}
}

func TestElectricsAddress(t *testing.T) {
	for address, path := range map[string]string{"": "/v1/shape", "/": "/v1/shape", "/v1/shape": "/v1/shape", "/sync/": "/sync/v1/shape"} {
		r := newRig(t, settings{"ELECTRIC_URL": "https://localhost:3000" + address})
		r.get(notes)
		require.Len(t, r.asked, 1)
		assert.Contains(t, r.asked[0].URL.String(), "https://localhost:3000"+path+"?")
	}
}

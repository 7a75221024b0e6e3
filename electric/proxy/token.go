package proxy

import (
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// verifier turns a request's bearer token into claims that can be trusted.
type verifier struct {
	key    key
	parser *jwt.Parser
}

func newVerifier(getenv func(string) string) (verifier, error) {
	key, err := parseKey(getenv("JWT_SECRET"), getenv("JWT_PUBLIC_KEY"))
	if err != nil {
		return verifier{}, err
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(key.algorithms),
		jwt.WithExpirationRequired(),
		// As a float, a large id would round to another user's.
		jwt.WithJSONNumber(),
	}
	if issuer := getenv("JWT_ISSUER"); issuer != "" {
		options = append(options, jwt.WithIssuer(issuer))
	}
	if audience := getenv("JWT_AUDIENCE"); audience != "" {
		options = append(options, jwt.WithAudience(audience))
	}
	return verifier{key, jwt.NewParser(options...)}, nil
}

func (v verifier) claims(header http.Header) (jwt.MapClaims, *refusal) {
	scheme, token, _ := strings.Cut(joined(header, "Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, refuse(http.StatusUnauthorized, `send a token in the header "Authorization: Bearer TOKEN"`)
	}
	claims := jwt.MapClaims{}
	_, err := v.parser.ParseWithClaims(strings.TrimSpace(token), claims, func(*jwt.Token) (any, error) {
		return v.key.value, nil
	})
	if err != nil {
		return nil, refuse(http.StatusUnauthorized, "%v", err)
	}
	return claims, nil
}

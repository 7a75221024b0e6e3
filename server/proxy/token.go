package proxy

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// verifier turns a request's bearer token into claims that can be trusted.
type verifier struct {
	// fixedKey verifies tokens if keySet is nil.
	fixedKey verificationKey
	keySet   *KeySet
	parser   *jwt.Parser
	audience string
}

func newVerifier(getenv func(string) string) (verifier, error) {
	secret, public, keysURL := getenv("JWT_SECRET"), getenv("JWT_PUBLIC_KEY"), getenv("JWT_JWKS_URL")
	issuer := getenv("JWT_ISSUER")
	given := slices.DeleteFunc([]string{secret, public, keysURL}, func(setting string) bool { return setting == "" })

	v := verifier{audience: getenv("JWT_AUDIENCE")}
	var err error
	switch {
	case len(given) != 1:
		err = errors.New("JWT_SECRET, JWT_PUBLIC_KEY, JWT_JWKS_URL: set exactly one of them")
	case secret != "":
		v.fixedKey, err = parseSecret(secret)
	case public != "":
		v.fixedKey, err = parsePublicKey(public)
	default:
		v.keySet, err = newKeySet(keysURL)
	}
	if keysURL != "" && issuer == "" {
		err = errors.Join(err, errors.New("JWT_ISSUER: set it with JWT_JWKS_URL, since a provider may sign all its customers' tokens with the same keys"))
	}
	if err != nil {
		return verifier{}, err
	}

	algorithms := v.fixedKey.algorithms
	if v.keySet != nil {
		algorithms = publicAlgorithms
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(algorithms),
		jwt.WithExpirationRequired(),
		// As a float, a large id would round to another user's.
		jwt.WithJSONNumber(),
	}
	if issuer != "" {
		options = append(options, jwt.WithIssuer(issuer))
	}
	if v.audience != "" {
		options = append(options, jwt.WithAudience(v.audience))
	}
	v.parser = jwt.NewParser(options...)
	return v, nil
}

// verify returns the claims of a request's token. Every error but errNeedsKeys and errKeysUnavailable means that the
// token is at fault.
func (v verifier) verify(header http.Header, keysFetched bool) (jwt.MapClaims, error) {
	scheme, token, _ := strings.Cut(joinedHeader(header, "Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errors.New(`send a token in the header "Authorization: Bearer TOKEN"`)
	}
	token = strings.TrimSpace(token)
	if v.keySet != nil {
		return v.verifyWithPublishedKeys(token, keysFetched)
	}
	claims := jwt.MapClaims{}
	_, err := v.parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return v.fixedKey.value, nil })
	if err != nil {
		return nil, err
	}
	return claims, nil
}

// verifyWithPublishedKeys reads only kid and alg of the token's header, and never a key or an address in it.
func (v verifier) verifyWithPublishedKeys(token string, keysFetched bool) (jwt.MapClaims, error) {
	triedEveryKey := false
	claims := jwt.MapClaims{}
	_, err := v.parser.ParseWithClaims(token, claims, func(parsed *jwt.Token) (any, error) {
		id, _ := parsed.Header["kid"].(string)
		triedEveryKey = id == ""
		keys, err := v.keySet.find(id, parsed.Method.Alg(), keysFetched)
		var candidates jwt.VerificationKeySet
		for _, candidate := range keys {
			candidates.Keys = append(candidates.Keys, candidate.value)
		}
		return candidates, err
	})

	_, hasAudience := claims["aud"]
	switch {
	case triedEveryKey && errors.Is(err, jwt.ErrTokenSignatureInvalid):
		// Without a kid, a failed signature is the only sign of a new key.
		return nil, v.keySet.signatureMiss(keysFetched)
	case err != nil:
		return nil, err
	case hasAudience && v.audience == "":
		// One issuer, such as Google, may sign for everybody's apps. RFC 7519 asks this in section 4.1.3.
		return nil, errors.New("the token has an aud claim, so JWT_AUDIENCE must say which audience the proxy is")
	default:
		return claims, nil
	}
}

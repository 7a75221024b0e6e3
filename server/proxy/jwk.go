package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/go-jose/go-jose/v4"
)

// publishedKey is a key of a key set (RFC 7517).
type publishedKey struct {
	id string
	verificationKey
}

func (k publishedKey) matches(id, algorithm string) bool {
	return (id == "" || id == k.id) && slices.Contains(k.algorithms, algorithm)
}

// parseKeySet reads a JWK set. It leaves out the keys that it cannot use, so that a key of a new kind locks nobody
// out.
func parseKeySet(text []byte) ([]publishedKey, error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	err := json.Unmarshal(text, &set)
	if err != nil || set.Keys == nil {
		return nil, errors.New(`the answer is not JSON like {"keys": [...]}; use the jwks_uri of the provider's /.well-known/openid-configuration`)
	}
	var keys []publishedKey
	for i, entry := range set.Keys {
		var purpose keyPurpose
		err := json.Unmarshal(entry, &purpose)
		if err == nil && !purpose.verifies() {
			continue
		}
		published, parseErr := parsePublishedKey(entry)
		err = errors.Join(err, parseErr)
		if err != nil {
			log.Printf("key %d of JWT_JWKS_URL is ignored: %v", i+1, err)
			continue
		}
		keys = append(keys, published)
	}
	return keys, nil
}

// keyPurpose tells keys for signatures from those for encryption, which many providers list beside them.
type keyPurpose struct {
	Use        string   `json:"use"`
	Operations []string `json:"key_ops"`
}

func (p keyPurpose) verifies() bool {
	useFits := p.Use == "" || p.Use == "sig"
	operationsFit := p.Operations == nil || slices.Contains(p.Operations, "verify")
	return useFits && operationsFit
}

func parsePublishedKey(text []byte) (publishedKey, error) {
	var jwk jose.JSONWebKey
	err := jwk.UnmarshalJSON(text)
	if err != nil {
		return publishedKey{}, err
	}
	if !jwk.IsPublic() {
		return publishedKey{}, errors.New("it is a secret or private key, with which any reader could sign")
	}
	public, err := publicKey(jwk.Key)
	if err != nil {
		return publishedKey{}, err
	}
	if jwk.Algorithm != "" {
		if !slices.Contains(public.algorithms, jwk.Algorithm) {
			return publishedKey{}, fmt.Errorf("its alg is %q, but such a key is for %v", jwk.Algorithm, public.algorithms)
		}
		public.algorithms = []string{jwk.Algorithm}
	}
	return publishedKey{id: jwk.KeyID, verificationKey: public}, nil
}

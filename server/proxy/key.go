package proxy

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// RFC 7518 sets both minimums, in sections 3.2 and 3.3.
const (
	minSecretBytes = 32
	minRSABits     = 2048
)

// key checks signatures. Its kind decides the algorithms, never a token's header:
// otherwise a public key could be passed off as an HMAC secret.
type key struct {
	value      any
	algorithms []string
}

var (
	rsaAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
	// publicAlgorithms are all those that publicKey gives to some key.
	publicAlgorithms = slices.Concat(rsaAlgorithms, []string{"ES256", "ES384", "ES512", "EdDSA"})
)

func parseSecret(secret string) (key, error) {
	switch {
	case strings.Contains(secret, "-----BEGIN"):
		return key{}, errors.New("JWT_SECRET: this is a PEM key; a public key belongs in JWT_PUBLIC_KEY")
	case len(secret) < minSecretBytes:
		return key{}, fmt.Errorf("JWT_SECRET: HS256 needs a secret of at least %d bytes", minSecretBytes)
	}
	return key{[]byte(secret), []string{"HS256"}}, nil
}

func parsePublicKey(text string) (key, error) {
	block, rest := pem.Decode([]byte(text))
	if block == nil || block.Type != "PUBLIC KEY" || strings.TrimSpace(string(rest)) != "" {
		return key{}, errors.New(`JWT_PUBLIC_KEY: expected one PEM block that starts with "-----BEGIN PUBLIC KEY-----"`)
	}
	value, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return key{}, fmt.Errorf("JWT_PUBLIC_KEY: %w", err)
	}
	public, err := publicKey(value)
	if err != nil {
		return key{}, fmt.Errorf("JWT_PUBLIC_KEY: %w", err)
	}
	return public, nil
}

func publicKey(value any) (key, error) {
	switch public := value.(type) {
	case *rsa.PublicKey:
		if public.N.BitLen() >= minRSABits {
			return key{value, rsaAlgorithms}, nil
		}
	case *ecdsa.PublicKey:
		if name, ok := map[int]string{256: "ES256", 384: "ES384", 521: "ES512"}[public.Params().BitSize]; ok {
			return key{value, []string{name}}, nil
		}
	case ed25519.PublicKey:
		return key{value, []string{"EdDSA"}}, nil
	}
	return key{}, fmt.Errorf("use RSA of at least %d bits, P-256, P-384, P-521 or Ed25519", minRSABits)
}

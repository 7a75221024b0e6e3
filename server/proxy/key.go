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

// verificationKey checks signatures. Its kind decides the algorithms, never a token's header:
// otherwise a public key could be passed off as an HMAC secret.
type verificationKey struct {
	value      any
	algorithms []string
}

var (
	rsaAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
	// ecdsaAlgorithms has the algorithm for each size of curve.
	ecdsaAlgorithms = map[int]string{256: "ES256", 384: "ES384", 521: "ES512"}
	// publicAlgorithms are all those that publicKey gives to some key.
	publicAlgorithms = slices.Concat(rsaAlgorithms, []string{"ES256", "ES384", "ES512", "EdDSA"})
)

func parseSecret(secret string) (verificationKey, error) {
	switch {
	case strings.Contains(secret, "-----BEGIN"):
		return verificationKey{}, errors.New("JWT_SECRET: this is a PEM key; a public key belongs in JWT_PUBLIC_KEY")
	case len(secret) < minSecretBytes:
		return verificationKey{}, fmt.Errorf("JWT_SECRET: HS256 needs a secret of at least %d bytes", minSecretBytes)
	}
	return verificationKey{[]byte(secret), []string{"HS256"}}, nil
}

func parsePublicKey(text string) (verificationKey, error) {
	block, rest := pem.Decode([]byte(text))
	if block == nil || block.Type != "PUBLIC KEY" || strings.TrimSpace(string(rest)) != "" {
		return verificationKey{}, errors.New(`JWT_PUBLIC_KEY: expected one PEM block that starts with "-----BEGIN PUBLIC KEY-----"`)
	}
	value, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return verificationKey{}, fmt.Errorf("JWT_PUBLIC_KEY: %w", err)
	}
	public, err := publicKey(value)
	if err != nil {
		return verificationKey{}, fmt.Errorf("JWT_PUBLIC_KEY: %w", err)
	}
	return public, nil
}

func publicKey(value any) (verificationKey, error) {
	switch public := value.(type) {
	case *rsa.PublicKey:
		if public.N.BitLen() >= minRSABits {
			return verificationKey{value, rsaAlgorithms}, nil
		}
	case *ecdsa.PublicKey:
		if name, ok := ecdsaAlgorithms[public.Params().BitSize]; ok {
			return verificationKey{value, []string{name}}, nil
		}
	case ed25519.PublicKey:
		return verificationKey{value, []string{"EdDSA"}}, nil
	}
	return verificationKey{}, fmt.Errorf("use RSA of at least %d bits, P-256, P-384, P-521 or Ed25519", minRSABits)
}

package proxy

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"time"
)

// docs/reference/proxy.md states each of these.
const (
	// keysFreshFor is how long fetched keys are used without asking again.
	keysFreshFor = 5 * time.Minute
	// keysUsableFor is how long they are used while the key server fails. No removed key outlasts it.
	keysUsableFor = 15 * time.Minute
	// keyFetchPause follows every fetch, since anyone can send a token that names an unknown key.
	keyFetchPause   = 5 * time.Second
	keyFetchTimeout = 5 * time.Second
	maxKeySetBytes  = 1 << 20
)

var (
	errNeedsKeys       = errors.New("the keys must be fetched first")
	errKeysUnavailable = errors.New("the token could not be checked, since the keys of JWT_JWKS_URL could not be fetched; try again")
	errUnknownKey      = errors.New("JWT_JWKS_URL lists no key for the token's kid and alg")
)

// KeySet holds the keys that an identity provider publishes, and decides when they are fetched again.
// It has no timer, because a Worker runs nothing between requests. The host makes one fetch at
// a time: it follows Plan, and then calls Receive or Fail.
type KeySet struct {
	request *http.Request

	mutex sync.Mutex
	keys  []publishedKey
	// receivedAt is when the keys came, and attemptedAt is when the last fetch ended, with or without keys.
	receivedAt      time.Time
	attemptedAt     time.Time
	lastFetchFailed bool
}

func newKeySet(address string) (*KeySet, error) {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil || !isSecureURL(request.URL) || request.URL.User != nil {
		// The address is not quoted, since it may hold a password.
		return nil, errors.New("JWT_JWKS_URL: expected an address like https://auth.example.com/.well-known/jwks.json, without a user; plain http is for localhost only")
	}
	request.Header.Set("Accept", "application/jwk-set+json, application/json")
	// A Worker's fetch sends no User-Agent, and some firewalls refuse such requests.
	request.Header.Set("User-Agent", "tabstep-proxy")
	return &KeySet{request: request}, nil
}

// isSecureURL reports whether an address is HTTPS or on this machine, so that nobody on the way to it can put in keys
// of their own.
func isSecureURL(address *url.URL) bool {
	host := address.Hostname()
	ip, _ := netip.ParseAddr(host)
	isLocal := host == "localhost" || ip.IsLoopback()
	return (address.Scheme == "https" && host != "") || (address.Scheme == "http" && isLocal)
}

// find returns the keys that may have signed a token. An empty id matches every key.
func (s *KeySet) find(id, algorithm string, keysFetched bool) ([]verificationKey, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	age := time.Since(s.receivedAt)
	var found []verificationKey
	for _, published := range s.keys {
		if age < keysUsableFor && published.matches(id, algorithm) {
			found = append(found, published.verificationKey)
		}
	}
	switch {
	case len(found) == 0:
		return nil, s.explainMiss(keysFetched)
	case age >= keysFreshFor && s.mayFetch(keysFetched):
		return nil, errNeedsKeys
	default:
		return found, nil
	}
}

// signatureMiss is explainMiss for a token that none of the keys from find had signed.
func (s *KeySet) signatureMiss(keysFetched bool) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.explainMiss(keysFetched)
}

// explainMiss returns the error for a token whose key is not in the set. The key may be new, so the token is at fault
// only if freshly fetched keys lack it too. The caller holds the mutex.
func (s *KeySet) explainMiss(keysFetched bool) error {
	switch {
	case s.mayFetch(keysFetched):
		return errNeedsKeys
	case s.lastFetchFailed, time.Since(s.receivedAt) >= keysFreshFor:
		return errKeysUnavailable
	default:
		return errUnknownKey
	}
}

// mayFetch lets a request wait for one fetch, but not for a key server that has just failed.
func (s *KeySet) mayFetch(keysFetched bool) bool {
	justFailed := s.lastFetchFailed && time.Since(s.attemptedAt) < keyFetchPause
	return !keysFetched && !justFailed
}

// KeyFetch tells a host how to fetch the keys. It must not follow a redirect.
type KeyFetch struct {
	// Delay is how long to wait before sending Request, and Timeout how long the whole response may then take.
	Delay   time.Duration
	Timeout time.Duration
	Request *http.Request
	// BodyLimit is how many bytes of the response Receive reads.
	BodyLimit int
}

// Plan describes the next fetch.
func (s *KeySet) Plan() KeyFetch {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return KeyFetch{
		Delay:     max(0, keyFetchPause-time.Since(s.attemptedAt)),
		Timeout:   keyFetchTimeout,
		Request:   s.request,
		BodyLimit: maxKeySetBytes + 1,
	}
}

// Receive replaces the keys with those of the key server's response, if it is a key set.
func (s *KeySet) Receive(response *http.Response) {
	keys, err := readKeySet(response)
	if err != nil {
		s.Fail(err)
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.keys = keys
	s.receivedAt = time.Now()
	s.attemptedAt = s.receivedAt
	s.lastFetchFailed = false
}

// Fail records a fetch that brought no keys.
func (s *KeySet) Fail(cause error) {
	log.Printf("the keys of JWT_JWKS_URL could not be fetched: %v", cause)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.attemptedAt = time.Now()
	s.lastFetchFailed = true
}

func readKeySet(response *http.Response) ([]publishedKey, error) {
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the key server answered %d; only 200 will do, and a redirect is not followed", response.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxKeySetBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxKeySetBytes {
		return nil, fmt.Errorf("the answer is over %d MiB", maxKeySetBytes>>20)
	}
	return parseKeySet(text)
}

// keysUnavailable returns a 503. A 401 would tell a client to give up a token that may be good.
func keysUnavailable() *Answer {
	answer := refuse(http.StatusServiceUnavailable, "%v", errKeysUnavailable).answer()
	answer.Header.Set("Retry-After", strconv.Itoa(int(keyFetchPause.Seconds())))
	answer.Header.Set("Access-Control-Expose-Headers", "Retry-After")
	return answer
}

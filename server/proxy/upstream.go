package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

// maxErrorBytes is far above any error of Electric's, but for the values that it quotes from a request.
const maxErrorBytes = 64 << 10

// upstream is Electric. Its secret goes to its address, and into no answer or log.
type upstream struct {
	endpoint string
	secret   string
	// sourceID selects a database in Electric Cloud, and is empty elsewhere.
	sourceID string
}

func newUpstream(getenv func(string) string) (upstream, error) {
	address, secret := getenv("ELECTRIC_URL"), getenv("ELECTRIC_SECRET")
	var problems []error
	if !isElectricURL(address) {
		// The address is not quoted, since it may hold a password.
		problems = append(problems, errors.New("ELECTRIC_URL: expected Electric's address, like https://electric.example.com, without a user or a query; a source_id belongs in ELECTRIC_SOURCE_ID"))
	}
	if secret == "" {
		problems = append(problems, errors.New("ELECTRIC_SECRET: set it to the secret that Electric was started with"))
	}
	const path = "/v1/shape"
	endpoint := strings.TrimSuffix(strings.TrimRight(address, "/"), path) + path
	return upstream{endpoint, secret, getenv("ELECTRIC_SOURCE_ID")}, errors.Join(problems...)
}

// isElectricURL reports whether an address is HTTP or HTTPS, with a host and with no user, query or fragment.
func isElectricURL(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return isHTTP && u.Hostname() != "" && u.User == nil && !strings.ContainsAny(address, "?#")
}

// newRequest builds the request to Electric from nothing, so that neither the user's token nor their cookies go with it.
func (u upstream) newRequest(ctx context.Context, definition string, client clientRequest) (*http.Request, error) {
	defined, err := url.ParseQuery(definition)
	if err != nil {
		return nil, err
	}
	query := maps.Clone(client.query)
	maps.Copy(query, defined)
	query.Set("secret", u.secret)
	if u.sourceID != "" {
		query.Set("source_id", u.sourceID)
	}
	var body io.Reader
	if client.body != nil {
		body = bytes.NewReader(client.body)
	}
	// Encode sorts, so a cache in front of Electric sees one URL from all users of one definition.
	out, err := http.NewRequestWithContext(ctx, client.method, u.endpoint+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	if body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	if client.ifNoneMatch != "" {
		out.Header.Set("If-None-Match", client.ifNoneMatch)
	}
	return out, nil
}

// ErrorBodyLimit is how many bytes [Rules.Relay] reads of a body that comes with this status.
// It is one more than may pass, so that a longer body shows.
func ErrorBodyLimit(status int) int {
	switch {
	case status < http.StatusBadRequest:
		return 0
	case status == http.StatusBadRequest:
		return maxBodyBytes + maxErrorBytes + 1
	default:
		return maxErrorBytes + 1
	}
}

// errorBody returns the body of an error if it is Electric's own, and otherwise one in its place.
func (u upstream) errorBody(response *http.Response) []byte {
	limit := ErrorBodyLimit(response.StatusCode)
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)))
	isWhole := err == nil && len(body) < limit
	isJSON := strings.HasPrefix(response.Header.Get("Content-Type"), "application/json")
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		// To a client, this status alone would blame the user's token.
		return refuse(response.StatusCode, "Electric refused the proxy's secret; check ELECTRIC_SECRET and, for Electric Cloud, ELECTRIC_SOURCE_ID").body()
	case !isWhole, !isJSON, u.mayQuoteSecret(body):
		return refuse(response.StatusCode, "Electric, or a gateway in front of it, answered %d", response.StatusCode).body()
	default:
		return body
	}
}

func (u upstream) mayQuoteSecret(body []byte) bool {
	text := string(body)
	if u.redact(text) != text {
		return true
	}
	// A gateway's error may quote the URL, with the secret in an escaping that cannot be foreseen.
	// Electric's refusal of a subset quotes only the user's own text.
	return strings.Contains(text, "secret=") && !refusesSubset(body)
}

func refusesSubset(body []byte) bool {
	var parsed struct {
		Errors struct{ Subset json.RawMessage }
	}
	err := json.Unmarshal(body, &parsed)
	return err == nil && parsed.Errors.Subset != nil
}

func (u upstream) redact(text string) string {
	return strings.NewReplacer(url.QueryEscape(u.secret), "[secret]", u.secret, "[secret]").Replace(text)
}

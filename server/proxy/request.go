package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"
)

// maxBodyBytes holds a list of 100,000 UUIDs, and leaves a Worker room to copy it.
const maxBodyBytes = 4 << 20

// maxClauseBytes is far above the 64 KiB that Electric parses, and bounds the memory for scanning a clause.
const maxClauseBytes = 1 << 20

// logParams say where and how to read a log. None of them adds a row or a column to it.
var logParams = []string{
	"offset", "handle", "live", "live_sse", "experimental_live_sse", "cursor",
	"expired_handle", "cache-buster", "log", "replica",
}

// subsetKeys are a POST body's keys and, after "subset__", a URL's.
var subsetKeys = []string{"where", "params", "order_by", "limit", "offset", "where_expr", "order_by_expr"}

// clientRequest is the part of a client's request that goes on to Electric. It is built up from what is known to be
// harmless, so a parameter that Electric gains later is dropped too.
type clientRequest struct {
	method string
	query  url.Values
	// body is nil unless the method is POST.
	body        []byte
	ifNoneMatch string
}

// RequestBodyLimit is how many bytes [Rules.Forward] reads of the body of a request with this method.
// It is one more than may pass, so that a longer body shows.
func RequestBodyLimit(method string) int {
	if method != http.MethodPost {
		return 0
	}
	return maxBodyBytes + 1
}

func readRequest(r *http.Request) (clientRequest, *refusal) {
	query, refused := rebuildQuery(r.URL.RawQuery)
	client := clientRequest{method: r.Method, query: query, ifNoneMatch: joinedHeader(r.Header, "If-None-Match")}
	if refused == nil && r.Method == http.MethodPost {
		client.body, refused = rebuildBody(r.Body)
	}
	return client, refused
}

func parseQuery(raw string) (url.Values, *refusal) {
	given, err := url.ParseQuery(raw)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query string is malformed: %v", err)
	}
	return given, nil
}

func rebuildQuery(raw string) (url.Values, *refusal) {
	given, refused := parseQuery(raw)
	if refused != nil {
		return nil, refused
	}
	// Of a repeated parameter only the first goes on, so Electric reads the one that was checked.
	query := url.Values{}
	for _, name := range logParams {
		if given.Has(name) {
			query.Set(name, given.Get(name))
		}
	}
	for _, key := range subsetKeys {
		name := "subset__" + key
		if !given.Has(name) {
			continue
		}
		value := given.Get(name)
		if isClause(key) {
			value, refused = confineClause(key, value)
			if refused != nil {
				return nil, refused
			}
		}
		query.Set(name, value)
	}
	return query, nil
}

// rebuildBody keeps the subset's keys only. Electric would let any other override the URL.
func rebuildBody(body io.Reader) ([]byte, *refusal) {
	text, err := io.ReadAll(io.LimitReader(body, int64(RequestBodyLimit(http.MethodPost))))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body could not be read")
	}
	if len(text) > maxBodyBytes {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over %d MiB; ask for several smaller subsets", maxBodyBytes>>20)
	}
	given, err := subsetValues(text)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body must be a JSON object, in UTF-8")
	}
	subset := map[string]any{}
	for _, key := range subsetKeys {
		value, ok := given[subsetKey(key)]
		if !ok || string(value) == "null" {
			continue
		}
		if !isClause(key) {
			subset[key] = value
			continue
		}
		var clause string
		if json.Unmarshal(value, &clause) != nil {
			return nil, refuseSubset(key, "must be a string")
		}
		var refused *refusal
		subset[key], refused = confineClause(key, clause)
		if refused != nil {
			return nil, refused
		}
	}
	var rebuilt bytes.Buffer
	encoder := json.NewEncoder(&rebuilt)
	// Escaped, a body of < would grow sixfold, and a Worker never gets such memory back.
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(subset) // Every part of it was just decoded.
	return bytes.TrimSpace(rebuilt.Bytes()), nil
}

// subsetKey is one of subsetKeys. Any other key decodes as the empty one, so a body of many keys makes no large map.
type subsetKey string

func (k *subsetKey) UnmarshalText(text []byte) error {
	if slices.Contains(subsetKeys, string(text)) {
		*k = subsetKey(text)
	}
	return nil
}

// subsetValues decodes a POST body. It uses a map, because a struct would match keys in upper or lower case alike.
func subsetValues(body []byte) (map[subsetKey]json.RawMessage, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, nil
	}
	if !utf8.Valid(body) {
		return nil, errors.New("not UTF-8")
	}
	var values map[subsetKey]json.RawMessage
	err := json.Unmarshal(body, &values)
	return values, err
}

func isClause(key string) bool { return key == "where" || key == "order_by" }

// confineClause returns a subset's clause in a form that can only narrow the shape.
func confineClause(key, clause string) (string, *refusal) {
	if len(clause) > maxClauseBytes {
		return "", refuseSubset(key, fmt.Sprintf("is over %d KiB; pass long values and lists as parameters", maxClauseBytes>>10))
	}
	_, err := scanClause(clause)
	if err != nil {
		return "", refuseSubset(key, err.Error())
	}
	if key == "where" && clause != "" {
		return parenthesize(clause), nil
	}
	return clause, nil
}

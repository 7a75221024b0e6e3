package devserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// These are the defaults of Electric's HTTP library.
const (
	maxShapeBodyBytes   = 8_000_000
	maxRequestLineBytes = 10_000
)

// shapeInput is a shape request's parameters, wherever they were sent.
type shapeInput struct {
	// query spells a POST body's subset as a GET would.
	query url.Values
	body  []byte
	// failure, unless nil, answers a request that could not be read.
	failure *response
}

func readShapeInput(w http.ResponseWriter, r *http.Request) (input shapeInput) {
	refuse := func(resp response) shapeInput {
		input.failure = &resp
		return input
	}
	if length := len(r.Method + " " + r.RequestURI + " " + r.Proto + "\r\n"); length > maxRequestLineBytes {
		input.query = r.URL.Query()
		return refuse(messageResponse(http.StatusRequestURITooLong, fmt.Sprintf(
			"Electric refuses a request line of more than %d bytes, and this has %d; send a subset by POST", maxRequestLineBytes, length)))
	}
	var err error
	if input.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		// Dropping the part that cannot be read might drop the filter.
		return refuse(errorResponse(invalidParam("query", "%w", err)))
	}
	if r.Method != http.MethodPost {
		return input
	}
	if input.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxShapeBodyBytes)); err == nil {
		err = mergeBody(input.query, input.body)
	}
	if err != nil {
		status := http.StatusBadRequest
		if errors.As(err, new(*http.MaxBytesError)) {
			status = http.StatusRequestEntityTooLarge
		}
		return refuse(jsonResponse(status, map[string]string{"error": "cannot read the body as a JSON object: " + err.Error()}))
	}
	return input
}

// mergeBody lets keys that are no part of a subset override the URL. Electric
// does, so a proxy that forwards bodies unchecked must be just as unsafe here.
func mergeBody(query url.Values, body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	var fields map[string]*stringOrJSON
	if err := json.Unmarshal(body, &fields); err != nil {
		return err
	}
	// The subset is either the object under "subset", or the body's own keys.
	subset := fields
	if nested := fields["subset"]; nested != nil {
		subset = nil
		if err := json.Unmarshal([]byte(*nested), &subset); err != nil {
			return err
		}
	}
	for _, part := range subsetParts {
		if value := subset[part]; value != nil {
			query.Set(subsetPrefix+part, string(*value))
		}
		delete(subset, part)
	}
	for name, value := range fields {
		if value != nil && !strings.HasPrefix(name, subsetPrefix) {
			query.Set(name, string(*value))
		}
	}
	return nil
}

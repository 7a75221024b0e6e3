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

// shapeInput is a shape request's parameters before they are parsed, whether they came in the URL or in the body.
type shapeInput struct {
	// query includes a POST body's subset, under the names that a GET would use.
	query url.Values
	body  []byte
	// failure, unless nil, is the response to a request that could not be read.
	failure *response
}

func readShapeInput(w http.ResponseWriter, r *http.Request) (input shapeInput) {
	refuse := func(resp response) shapeInput {
		input.failure = &resp
		return input
	}
	length := len(r.Method + " " + r.RequestURI + " " + r.Proto + "\r\n")
	if length > maxRequestLineBytes {
		input.query = r.URL.Query()
		return refuse(messageResponse(http.StatusRequestURITooLong, fmt.Sprintf(
			"Electric refuses a request line of more than %d bytes, and this has %d; send a subset by POST", maxRequestLineBytes, length)))
	}
	var err error
	input.query, err = url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		// Dropping the part that cannot be read might drop the filter.
		return refuse(errorResponse(invalidParam("query", "%w", err)))
	}
	if r.Method != http.MethodPost {
		return input
	}
	input.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxShapeBodyBytes))
	if err == nil {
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

// mergeBody copies a POST body's keys into query. Keys that are no part of a subset override the URL's. Electric
// allows that, so a proxy that forwards bodies unchecked must be just as unsafe here.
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

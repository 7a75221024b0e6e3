package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// refusal is an answer of the proxy's own. Its message is shown to the caller.
type refusal struct {
	status  int
	Message string `json:"message"`
	Errors  any    `json:"errors,omitempty"`
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

// refuseSubset returns a 400 that names the subset's key in errors.subset, where a client looks for it in Electric's
// refusals.
func refuseSubset(key, problem string) *refusal {
	refused := refuse(http.StatusBadRequest, "the subset's %s %s", key, problem)
	refused.Errors = map[string]any{"subset": map[string][]string{key: {problem}}}
	return refused
}

// body returns JSON in the form of Electric's own errors, so that clients need no second parser.
func (r *refusal) body() []byte {
	text, _ := json.Marshal(r) // A string always encodes.
	return text
}

func (r *refusal) answer() *Answer {
	header := http.Header{}
	if r.status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	return &Answer{Status: r.status, Header: header, Body: r.body()}
}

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
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

// body has the form of Electric's own errors, so that clients need no second parser.
func (r *refusal) body() []byte {
	text, _ := json.Marshal(r) // A string always encodes.
	return text
}

func (r *refusal) write(w http.ResponseWriter) {
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body())
}

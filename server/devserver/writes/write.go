// Package writes owns the upload body: how it is read, and what its ops mean
// for a table. It does no I/O, so both backends refuse the same things in the same words.
package writes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const maxIDBytes = 200

// Write is an upload's body.
type Write struct {
	V    int             `json:"v"`
	ID   string          `json:"id"`
	Meta json.RawMessage `json:"meta"`
	Ops  []Op            `json:"ops"`
	// ForcedRefusal, unless nil, refuses the write if its id is new. A reject fault sets it.
	ForcedRefusal error `json:"-"`
}

// Parse reads a body, and returns what it could read even if it fails. Ops are checked by Resolve.
func Parse(body []byte) (w Write, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return w, errors.New("the body must be a JSON object: {v, id, meta, ops}")
	}
	err = json.Unmarshal(body, &w)
	switch {
	case err != nil:
		return w, fmt.Errorf("cannot read the JSON body: %w", err)
	case w.V != 1:
		return w, fmt.Errorf("v is %d, but this server reads version 1", w.V)
	case w.ID == "" || len(w.ID) > maxIDBytes || strings.ContainsFunc(w.ID, unicode.IsControl):
		return w, fmt.Errorf("id must be printable text of 1 to %d bytes", maxIDBytes)
	case w.Ops == nil:
		return w, errors.New("ops is missing")
	}
	return w, nil
}

// EachOp passes the ops to apply in order, and names the first that fails.
func (w Write) EachOp(apply func(Op) error) error {
	if w.ForcedRefusal != nil {
		return w.ForcedRefusal
	}
	for i, op := range w.Ops {
		if err := apply(op); err != nil {
			return fmt.Errorf("ops[%d]: %w", i, err)
		}
	}
	return nil
}

// Outcome is the final result of the write with some id.
type Outcome struct {
	TxID int64
	// Refusal is empty for a write that was applied.
	Refusal string
	// Repeated reports that an earlier upload with the same id decided the outcome.
	Repeated bool
}

// Package writes owns what the ops of an upload mean for a table. It does no I/O, so both backends refuse the same
// things in the same words. Package upload reads the body.
package writes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/tabstep/tabstep/server/upload"
)

// Write is an upload's body, and how the server is to treat it.
type Write struct {
	upload.Write
	// ForcedRefusal, unless nil, refuses the write if its id is new. A reject fault sets it.
	ForcedRefusal error
	// RejectMissing refuses an update of a row that is gone, in any table.
	RejectMissing bool
}

// Refusal returns the reason to refuse the write without looking at any table, or nil.
func (w Write) Refusal() error { return cmp.Or(w.ForcedRefusal, w.Malformed) }

// EachOp is upload.Write's EachOp, but it adds an upsert's key to its values, and names the op that fails. An
// upload.Refusal is left as it is, because it may be worded for an app's user.
func (w Write) EachOp(apply func(upload.Op) (upload.Fields, error)) ([]upload.KeyChange, error) {
	index := -1
	return w.Write.EachOp(func(op upload.Op) (upload.Fields, error) {
		index++
		if op.Op == "upsert" {
			maps.Copy(op.Values, op.Key)
		}
		serverSet, err := apply(op)
		if err != nil && !errors.As(err, new(upload.Refusal)) {
			err = fmt.Errorf("ops[%d]: %w", index, err)
		}
		return serverSet, err
	})
}

// Outcome is the final result of the write with some id.
type Outcome struct {
	TxID int64
	Keys []upload.KeyChange
	// Refusal is empty for a write that was applied.
	Refusal string
	// Repeated reports that an earlier upload with the same id decided the outcome.
	Repeated bool
}

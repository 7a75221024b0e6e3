package upload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxIDBytes = 200

// Fields holds JSON values by name.
type Fields = map[string]json.RawMessage

// Write is one body of either version.
type Write struct {
	Version int
	ID      string
	// Action is empty for a write whose ops are to be applied.
	Action string
	// Args and Meta are JSON's null if the body has none.
	Args, Meta json.RawMessage
	Ops        []Op
	// Malformed, unless nil, is the Refusal of a write that has an id, but whose ops or action cannot be read. It is
	// to be recorded as any other refusal is.
	Malformed error
}

// SplitBody reads a request's body, and returns the writes of a batch, or else the one write. The error is a Refusal,
// unless the reading failed. A refused batch is to be answered with one rejection.
func SplitBody(r io.Reader, maxBytes int64) (writes []json.RawMessage, isBatch bool, err error) {
	body, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, false, err
	}
	isBatch = startsWith(body, '[')
	if int64(len(body)) > maxBytes {
		// The excess is read too, since a client that is cut off sees no answer and retries for ever.
		_, _ = io.Copy(io.Discard, r)
		return nil, isBatch, refusef("the write is larger than %d bytes", maxBytes)
	}
	if !isBatch {
		return []json.RawMessage{body}, false, nil
	}
	if err := json.Unmarshal(body, &writes); err != nil {
		return nil, false, refusef("cannot read the JSON body: %v", err)
	}
	return writes, true, nil
}

// ParseWrite reads one write. The error is a Refusal of a body that is no write at all.
func ParseWrite(body json.RawMessage) (Write, error) {
	if !startsWith(body, '{') {
		return Write{}, Refusal("a write must be a JSON object: {v, id, meta, ops}")
	}
	if !utf8.Valid(body) {
		return Write{}, Refusal("the write is not valid UTF-8")
	}
	// A map keeps the names exact, where a struct would take them in any case.
	var fields Fields
	if err := json.Unmarshal(body, &fields); err != nil {
		return Write{}, refusef("cannot read the JSON body: %v", err)
	}
	write := Write{Args: orNull(fields["args"]), Meta: orNull(fields["meta"])}
	var ops []json.RawMessage
	// A field of the wrong type stays empty, and is refused below.
	_ = json.Unmarshal(fields["v"], &write.Version)
	_ = json.Unmarshal(fields["id"], &write.ID)
	_ = json.Unmarshal(fields["action"], &write.Action)
	_ = json.Unmarshal(fields["ops"], &ops)
	switch {
	case write.Version != 1 && write.Version != 2:
		return Write{}, Refusal("the body is not a write of version 1 or 2")
	case write.ID == "" || len(write.ID) > maxIDBytes || strings.ContainsFunc(write.ID, unicode.IsControl):
		return Write{}, refusef("id must be printable text of 1 to %d bytes", maxIDBytes)
	case ops == nil:
		return Write{}, Refusal("ops is missing, or is not an array")
	}
	write.Ops, write.Malformed = parseOps(ops, write.Version)
	hasAction := fields["action"] != nil || fields["args"] != nil
	switch {
	case hasAction && write.Version == 1:
		write.Malformed = Refusal("action and args need a write of version 2")
	case hasAction && write.Action == "":
		write.Malformed = Refusal("action must be the name of an action")
	}
	return write, nil
}

// HasTemporaryKey reports whether any op inserts a row whose key the server is to set.
func (w Write) HasTemporaryKey() bool {
	return slices.ContainsFunc(w.Ops, func(op Op) bool { return len(op.temporary) > 0 })
}

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

func startsWith(value []byte, first byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(value), []byte{first})
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

func orNull(value json.RawMessage) json.RawMessage {
	if value == nil {
		return json.RawMessage("null")
	}
	return value
}

// scalarText returns a string's content, or the JSON of any other value. So 7 and "7" give the same text.
func scalarText(value json.RawMessage) string {
	text := string(value)
	if startsWith(value, '"') {
		_ = json.Unmarshal(value, &text) // The value is from a well-formed body.
	}
	return text
}

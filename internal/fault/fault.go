// Package fault owns the errors that reach users: a stable code, and a message
// that names the cause and the cure. It imports nothing of tabstep's.
package fault

import (
	"errors"
	"fmt"
)

// A Code names a kind of failure. Apps branch on codes, so none is ever renamed.
type Code string

// The codes. Some are raised only in the page. docs/reference/errors.md explains each.
const (
	Aborted            Code = "aborted"
	AssetFailed        Code = "asset-failed"
	BadResponse        Code = "bad-response"
	Closed             Code = "closed"
	DuplicateKey       Code = "duplicate-key"
	Incomplete         Code = "incomplete"
	Internal           Code = "internal"
	InvalidDeclaration Code = "invalid-declaration"
	InvalidQuery       Code = "invalid-query"
	InvalidValue       Code = "invalid-value"
	LeaderStalled      Code = "leader-stalled"
	MigrationFailed    Code = "migration-failed"
	MigrationNeeded    Code = "migration-needed"
	MissingRow         Code = "missing-row"
	Network            Code = "network"
	Outdated           Code = "outdated"
	ReadOnly           Code = "read-only"
	SchemaMismatch     Code = "schema-mismatch"
	ServerError        Code = "server-error"
	ShapeRefused       Code = "shape-refused"
	SourceFailed       Code = "source-failed"
	Stale              Code = "stale"
	StorageDamaged     Code = "storage-damaged"
	StorageFailed      Code = "storage-failed"
	StorageFull        Code = "storage-full"
	StorageUnavailable Code = "storage-unavailable"
	StoreLost          Code = "store-lost"
	TooLarge           Code = "too-large"
	TooSlow            Code = "too-slow"
	TurnHeld           Code = "turn-held"
	TurnTimeout        Code = "turn-timeout"
	Unauthorized       Code = "unauthorized"
	UnknownColumn      Code = "unknown-column"
	UnsentWrites       Code = "unsent-writes"
	Unsupported        Code = "unsupported"
	UploadFailed       Code = "upload-failed"
	Wiped              Code = "wiped"
	WriteDiscarded     Code = "write-discarded"
	WriteRejected      Code = "write-rejected"
)

// IsLasting reports whether the same request to a server would only fail in the same way again.
func (c Code) IsLasting() bool {
	switch c {
	case InvalidValue, SchemaMismatch, ShapeRefused, TooLarge, Unauthorized, Unsupported:
		return true
	}
	return false
}

// An Error becomes a TabstepError in the page. In Go its zero value means no
// error, so that messages can hold and compare it by value.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// New returns an Error with a formatted message.
func New(code Code, format string, args ...any) error {
	return Error{code, fmt.Sprintf(format, args...)}
}

func (e Error) Error() string { return string(e.Code) + ": " + e.Message }

// Err returns e as an error, or nil if e is zero.
func (e Error) Err() error {
	if e.Code == "" {
		return nil
	}
	return e
}

// From returns the Error in err. An error without a code is a bug in tabstep.
func From(err error) Error {
	var e Error
	if err != nil && !errors.As(err, &e) {
		return Error{Internal, err.Error()}
	}
	return e
}

// Is reports whether err has the given code.
func Is(err error, code Code) bool { return From(err).Code == code }

// Excerpt shortens users' or servers' text so that a message can quote it.
func Excerpt(text string) string {
	const most = 200
	count := 0
	for i := range text {
		count++
		if count > most {
			return text[:i] + "…"
		}
	}
	return text
}

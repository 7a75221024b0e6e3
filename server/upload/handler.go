// Package upload applies tabstep's uploads to Postgres, each of them once. It owns the server's side of the format in
// docs/reference/uploads.md.
//
// An app mounts a [Handler] on a POST route, and creates the tables in ledger.sql. [SplitBody], [ParseWrite] and
// [RowWriter] are the handler's parts, for a server that keeps a ledger of its own, as tabstep-dev does.
package upload

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"regexp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const maxBodyBytes = 1 << 20

var validID = regexp.MustCompile(`^[!-~]{1,200}$`)

// Handler takes uploads. It needs Pool, Authenticate and, if it has Tables, Authorize.
type Handler struct {
	Pool *pgxpool.Pool
	// Tables says what each collection may write to.
	Tables map[string]Table
	// Authenticate returns the user's id, or "" if nobody is signed in. If it reads a cookie, it must also turn away
	// cross-site requests.
	Authenticate func(*http.Request) (user string)
	// Authorize runs before each op of a write that has no action, and returns a Refusal to refuse the whole write.
	// The temporary keys of earlier ops have been replaced. op.Values includes the key, but for a temporary one. The
	// types of the values are not checked yet.
	Authorize func(ctx context.Context, tx pgx.Tx, user string, op Op) error
	// Actions are the functions that a write may name.
	Actions map[string]Action
	// ConstraintMessages has, by a constraint's name, the reason to give for a write that breaks it, in the place of
	// Postgres's message.
	ConstraintMessages map[string]string
	// OnError is told of each failure that may pass, which the client is not shown. The default logs it.
	OnError func(error)
}

// Action runs in the write's transaction, in place of its ops, and must authorise the user itself. It returns the real
// key for each temporary key that the ops insert.
type Action func(ctx context.Context, tx pgx.Tx, call ActionCall) ([]KeyChange, error)

// ActionCall is what an action is given. All but User comes from the client.
type ActionCall struct {
	User       string
	Args, Meta json.RawMessage
	// Ops are what the browser predicts that the action will do.
	Ops []Op
}

// Refusal is the reason that a write can never succeed. The client is shown it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Outcome is the final answer to a write: either TxID and any Keys, or Rejected.
type Outcome struct {
	TxID     uint32      `json:"txid,omitempty"`
	Keys     []KeyChange `json:"keys,omitempty"`
	Rejected string      `json:"rejected,omitempty"`
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user := h.Authenticate(r)
	if user == "" {
		replyText(w, http.StatusUnauthorized, "sign in first")
		return
	}
	outcomes, isBatch, err := h.serve(r, user)
	if err != nil {
		h.report(err)
	}
	switch {
	case err != nil && len(outcomes) == 0:
		replyText(w, http.StatusServiceUnavailable, "try again later")
	case isBatch:
		replyJSON(w, outcomes)
	case outcomes[0].Rejected != "":
		replyText(w, http.StatusUnprocessableEntity, outcomes[0].Rejected)
	default:
		replyJSON(w, outcomes[0])
	}
}

// serve returns the outcomes of the request's writes, up to the first failure that may pass.
func (h Handler) serve(r *http.Request, user string) (outcomes []Outcome, isBatch bool, err error) {
	bodies, isBatch, err := SplitBody(r.Body, maxBodyBytes)
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return []Outcome{{Rejected: string(refusal)}}, isBatch, nil
	}
	if err != nil {
		return nil, isBatch, err
	}
	outcomes = []Outcome{}
	for _, body := range bodies {
		outcome, err := h.serveWrite(r.Context(), user, body)
		if err != nil {
			return outcomes, isBatch, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, isBatch, nil
}

func (h Handler) serveWrite(ctx context.Context, user string, body json.RawMessage) (Outcome, error) {
	write, err := ParseWrite(body)
	if err != nil {
		return Outcome{Rejected: err.Error()}, nil
	}
	if !validID.MatchString(write.ID) {
		return Outcome{Rejected: "id must be ASCII, without spaces"}, nil
	}
	return h.applyOnce(ctx, user, write)
}

func (h Handler) report(err error) {
	if h.OnError == nil {
		log.Print("upload: ", err)
		return
	}
	h.OnError(err)
}

func replyText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}

func replyJSON(w http.ResponseWriter, value any) {
	body, _ := json.Marshal(value) // The only raw JSON in an outcome is its keys, which the ledger has taken.
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(body)
}

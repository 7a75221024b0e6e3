package writes

import (
	"encoding/json"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/live"
)

// uploadTimeout is how long an upload may take. It doubles each time that it runs out, so
// that a large write on a slow line gets through in the end.
const uploadTimeout = time.Minute

var firstPending = query.Spec{
	Where: &query.FilterSpec{Op: query.Eq, Column: "state", Values: []json.RawMessage{[]byte(`"` + outbox.Pending + `"`)}},
	Limit: new(1),
}

// openOutbox opens a window of the runtime's own on the outbox.
func openOutbox(windows *live.Windows, spec query.Spec) *live.WindowQuery {
	q, _ := query.Parse(outbox.Declaration, spec)
	return windows.Open(q)
}

// An uploadPhase is what the uploader is waiting for. Only [Uploader.enter] changes it.
type uploadPhase int

const (
	idle       uploadPhase = iota // The tab lacks the role, or the outbox has no pending write.
	sending                       // The app's upload function has the oldest pending write.
	recording                     // Its outcome is on its way to the store, and back to this tab.
	backingOff                    // The write is still pending after that, and a timer is running.
)

// An Uploader sends the outbox's writes while this tab has the role: one at a time, in
// order, and without waiting for echoes (D6). Were there two, the server would only see repeats.
type Uploader struct {
	env     *env.Env
	outbox  *collection.Collection
	windows *live.Windows
	// oldest is a window on the first pending write, and nil without the role.
	oldest *live.WindowQuery

	phase uploadPhase
	// cancelUpload and timeout belong to the sending. backoff runs from an upload's end.
	cancelUpload     func()
	timeout, backoff *wait.Timer
	// writeID is that of the write which is being sent, or was last. attempts and timeouts count its uploads.
	writeID            string
	attempts, timeouts int
}

// NewUploader returns an uploader that lacks the role.
func NewUploader(e *env.Env, outbox *collection.Collection, windows *live.Windows) *Uploader {
	return &Uploader{env: e, outbox: outbox, windows: windows}
}

func (u *Uploader) enter(next uploadPhase) {
	if u.phase == sending {
		u.timeout.Stop()
		u.cancelUpload()
	}
	u.phase = next
}

// SetRole takes or gives up the role.
func (u *Uploader) SetRole(hasRole bool) {
	switch {
	case hasRole && u.oldest == nil:
		u.oldest = openOutbox(u.windows, firstPending)
	case !hasRole && u.oldest != nil:
		u.oldest.Close()
		u.oldest = nil
		u.Reset()
	}
}

// Reset gives up the work on the present write. An outcome that is being recorded is still waited for.
func (u *Uploader) Reset() {
	if u.phase != recording {
		u.enter(idle)
	}
	u.backoff.Stop()
	u.writeID = ""
	u.attempts, u.timeouts = 0, 0
}

// Retry cuts a backoff short.
func (u *Uploader) Retry() {
	u.backoff.Stop()
	if u.phase == backingOff {
		u.enter(idle)
	}
}

// Update sends the oldest pending write, if it is time to.
func (u *Uploader) Update() {
	if u.oldest == nil || u.phase == recording {
		return
	}
	found, isKnown := u.oldest.Rows()
	if !isKnown {
		return
	}
	var entry outbox.Entry
	if len(found) > 0 {
		entry = outbox.Read(found[0].Row)
	}
	if entry.ID != u.writeID {
		u.Reset()
		u.writeID = entry.ID
	}
	if entry.ID != "" && u.phase == idle {
		u.send(entry)
	}
}

func (u *Uploader) send(entry outbox.Entry) {
	u.enter(sending)
	allowed := uploadTimeout << min(u.timeouts, 6)
	u.cancelUpload = u.env.Page.Ask(&page.Upload{Body: entry.Body()}, u.record)
	u.timeout = u.env.Clock.After(allowed, func() {
		u.timeouts++
		u.record(&page.Answer{Error: fault.From(fault.New(fault.UploadFailed, "upload() did not settle in %v; trying again", allowed))})
	})
}

// record gives the store an upload's outcome.
func (u *Uploader) record(answer *page.Answer) {
	u.enter(recording)
	// If the write is still the oldest afterwards, it failed or its outcome could not be stored.
	u.attempts++
	u.backoff = u.env.Clock.After(u.env.Clock.Backoff(u.attempts, time.Second, 30*time.Second), u.Retry)

	u.env.Link.Call(u.outcomeOf(answer), func(reply *wire.Reply, err error) {
		noticeHasCome := func() bool {
			return err != nil || reply.Store != u.env.Link.StoreName() || u.outbox.HasReached(reply.Seq)
		}
		u.env.Waits.Until(noticeHasCome, func(error) {
			if u.backoff.Pending() {
				u.enter(backingOff)
			} else {
				u.enter(idle)
			}
		})
	})
}

func (u *Uploader) outcomeOf(answer *page.Answer) *wire.RecordOutcome {
	m := &wire.RecordOutcome{ID: u.writeID, Outcome: wire.UploadFailed, Error: answer.Error, At: u.env.Clock.Now().Milliseconds()}
	switch answer.Error.Code {
	case "":
		m.Outcome = wire.Accepted
		if id, isID := txid.ParseID(answer.Txid); isID {
			m.Txid = id.String()
		}
	case fault.WriteRejected:
		m.Outcome = wire.Rejected
	}
	return m
}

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
	idle        uploadPhase = iota // The tab lacks the role, or the outbox has no pending write.
	askingStore                    // The store has been asked for the bodies to send, or given their outcomes, and this tab has yet to see the effect.
	sending                        // The app's upload function has the oldest pending writes.
	backingOff                     // The oldest is still pending after that, and a timer is running.
)

// An Uploader sends the outbox's writes while this tab has the role: one write or one batch at a time, in
// order, and without waiting for echoes (D6). Were there two, the server would only see repeats.
type Uploader struct {
	env     *env.Env
	outbox  *collection.Collection
	windows *live.Windows
	// oldest is a window on the first pending write, and nil without the role.
	oldest    *live.WindowQuery
	inBatches bool

	phase uploadPhase
	// cancelUpload and timeout belong to the sending. backoff runs from an upload's end.
	cancelUpload     func()
	timeout, backoff *wait.Timer
	// writeID is that of the oldest write which is being sent, or was last. attempts and timeouts count its uploads.
	writeID            string
	attempts, timeouts int
	// ready has the bodies that the store has given out, until they are sent.
	ready []wire.Upload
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
func (u *Uploader) SetRole(role *page.SetUploaderRole) {
	u.inBatches = role.InBatches
	switch {
	case role.On && u.oldest == nil:
		u.oldest = openOutbox(u.windows, firstPending)
	case !role.On && u.oldest != nil:
		u.oldest.Close()
		u.oldest = nil
		u.Reset()
	}
}

// Reset gives up the work on the present write. What the store has been asked is still waited for.
func (u *Uploader) Reset() {
	if u.phase != askingStore {
		u.enter(idle)
	}
	u.backoff.Stop()
	u.writeID = ""
	u.attempts, u.timeouts = 0, 0
	u.ready = nil
}

// Retry cuts a backoff short.
func (u *Uploader) Retry() {
	u.backoff.Stop()
	if u.phase == backingOff {
		u.enter(idle)
	}
}

// Update sends the oldest pending writes, if it is time to.
func (u *Uploader) Update() {
	if u.oldest == nil || u.phase == askingStore {
		return
	}
	found, isKnown := u.oldest.Rows()
	if !isKnown {
		return
	}
	var oldestID string
	if len(found) > 0 {
		oldestID = outbox.Read(found[0].Row).ID
	}
	if oldestID != u.writeID {
		u.Reset()
		u.writeID = oldestID
	}
	switch {
	case oldestID == "" || u.phase != idle:
	case u.isReady():
		u.send()
	default:
		u.askForBodies()
	}
}

// isReady reports whether the store has given out the body of the write that this tab takes for the oldest.
func (u *Uploader) isReady() bool { return len(u.ready) > 0 && u.ready[0].ID == u.writeID }

// askForBodies has the store give them out, since a write can change until it does (R3).
func (u *Uploader) askForBodies() {
	u.askStore(&wire.BeginUpload{AsBatch: u.inBatches}, func(reply *wire.Reply, err error) {
		wasReset := u.writeID == ""
		switch {
		case wasReset:
		case err != nil:
			u.startBackoff()
		default:
			u.ready = reply.Uploads
		}
	})
}

// askStore calls onReply at once, and ends the phase when there is something to send, or the outbox's window has got as far as the reply.
func (u *Uploader) askStore(request wire.Body, onReply func(*wire.Reply, error)) {
	u.enter(askingStore)
	u.env.Link.Call(request, func(reply *wire.Reply, err error) {
		onReply(reply, err)
		mayGoOn := func() bool {
			return err != nil || u.isReady() || reply.Store != u.env.Link.StoreName() || u.outbox.HasReached(reply.Seq)
		}
		u.env.Waits.Until(mayGoOn, func(error) {
			if u.backoff.Pending() {
				u.enter(backingOff)
			} else {
				u.enter(idle)
			}
		})
	})
}

func (u *Uploader) startBackoff() {
	u.attempts++
	u.backoff = u.env.Clock.After(u.env.Clock.Backoff(u.attempts, time.Second, 30*time.Second), u.Retry)
}

func (u *Uploader) send() {
	u.enter(sending)
	uploads := u.ready
	u.ready = nil
	question := &page.Upload{}
	for _, upload := range uploads {
		question.Bodies = append(question.Bodies, upload.Body)
	}
	allowed := uploadTimeout << min(u.timeouts, 6)
	u.cancelUpload = u.env.Page.Ask(question, func(answer *page.Answer) { u.record(uploads, answer.Outcomes) })
	u.timeout = u.env.Clock.After(allowed, func() {
		u.timeouts++
		late := fault.New(fault.UploadFailed, "upload() did not settle in %v; trying again", allowed)
		u.record(uploads, []page.UploadOutcome{{Error: fault.From(late)}})
	})
}

// record gives the store the outcomes of the first uploads, or of all.
func (u *Uploader) record(uploads []wire.Upload, outcomes []page.UploadOutcome) {
	// If the first write is still the oldest afterwards, it failed or its outcome could not be stored.
	u.startBackoff()
	request := &wire.RecordOutcomes{}
	for i := range min(len(uploads), len(outcomes)) {
		request.List = append(request.List, u.toRecord(uploads[i].ID, outcomes[i]))
	}
	u.askStore(request, func(*wire.Reply, error) {})
}

func (u *Uploader) toRecord(id string, outcome page.UploadOutcome) wire.RecordOutcome {
	m := wire.RecordOutcome{ID: id, Outcome: wire.UploadFailed, Error: outcome.Error, Keys: outcome.Keys, At: u.env.Clock.Now().Milliseconds()}
	switch outcome.Error.Code {
	case "":
		m.Outcome = wire.Accepted
		if id, isID := txid.ParseID(outcome.Txid); isID {
			m.Txid = id.String()
		}
	case fault.WriteRejected:
		m.Outcome = wire.Rejected
	}
	return m
}

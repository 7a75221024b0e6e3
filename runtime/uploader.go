package runtime

import (
	"encoding/json"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// patience is how long an upload may take. It doubles each time that it runs out, so
// that a large write on a slow line gets through in the end.
const patience = time.Minute

var firstPending = query.Spec{
	Where: &query.FilterSpec{Op: query.Eq, Column: "state", Values: []json.RawMessage{[]byte(`"` + outbox.Pending + `"`)}},
	Limit: new(1),
}

// An uploader sends the outbox's writes while this tab has the role: one at a time, in
// order, and without waiting for echoes (D6). Were there two, the server would only see repeats.
type uploader struct {
	t *Tab
	// next is a window on the first pending write, and nil without the role.
	next *liveQuery
	// write is the one that is being sent, or was last.
	write             string
	failures, overdue int

	// The uploader waits for one of these at a time: the app, the store's record of the
	// outcome, and a pause.
	cancel    func()
	deadline  *wait.Timer
	recording bool
	pause     *wait.Timer
}

func (u *uploader) setRole(held bool) {
	switch {
	case held && u.next == nil:
		u.next = u.t.outbox.watch(firstPending)
	case !held && u.next != nil:
		u.next.drop()
		u.next = nil
		u.forget()
	}
}

func (u *uploader) forget() {
	u.hangUp()
	u.pause.Stop()
	u.write, u.failures, u.overdue = "", 0, 0
}

func (u *uploader) hangUp() {
	if u.deadline.Stop(); u.cancel != nil {
		u.cancel()
		u.cancel = nil
	}
}

// retry cuts a backoff short.
func (u *uploader) retry() { u.pause.Stop() }

func (u *uploader) settle() {
	if u.next == nil || u.recording || !u.next.window.Ready() {
		return
	}
	var entry outbox.Entry
	if rows, _, _ := u.next.window.Result(); len(rows) > 0 {
		entry = outbox.Read(rows[0])
	}
	if entry.ID != u.write {
		u.forget()
		u.write = entry.ID
	}
	if entry.ID != "" && u.cancel == nil && !u.pause.Pending() {
		u.send(entry)
	}
}

func (u *uploader) send(entry outbox.Entry) {
	allowed := patience << min(u.overdue, 6)
	u.cancel = u.t.question(wire.Event{Type: "upload", Body: entry.Body()}, u.answered)
	u.deadline = u.t.clock.After(allowed, func() {
		u.overdue++
		u.answered(wire.Command{Error: fault.From(fault.New(fault.UploadFailed, "upload() did not settle in %v; trying again", allowed))})
	})
}

func (u *uploader) answered(answer wire.Command) {
	u.hangUp()
	t := u.t
	m := &wire.Settle{ID: u.write, Fate: wire.Fail, Error: answer.Error, At: t.clock.Now().Milliseconds()}
	switch answer.Error.Code {
	case "":
		m.Fate = wire.Accept
		if id, ok := txid.ParseID(answer.Echo); ok {
			m.Txid = id.String()
		}
	case fault.WriteRejected:
		m.Fate = wire.Reject
	}
	// If the write is still the first afterwards, it failed or its outcome could not be stored.
	u.failures++
	u.recording, u.pause = true, t.clock.After(t.clock.Backoff(u.failures, time.Second, 30*time.Second), func() {})
	t.link.Call(m, func(reply *wire.Reply, err error) {
		t.waits.Until(func() bool { return err != nil || reply.Store != t.link.Store() || t.outbox.reached(reply.Seq) }, func(error) {
			u.recording = false
		})
	})
}

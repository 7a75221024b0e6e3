// Package coordinator owns how a tab keeps in step with the store: requests that
// survive a handover, the fence against former leaders, the notice queue, and the
// recovery of gaps in it. It knows nothing of rows, windows or sources.
package coordinator

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// maxChanging is how many requests of each lane a tab has with the store at once, so that other
// tabs get in between. Of commits, one is worked on and one follows it. Writes are short, and all
// that were made during a long step of the store should be served before its next.
var maxChanging = [wire.Lanes]uint64{wire.UserLane: 16, wire.SyncLane: 2}

// Hooks tell the tab what the link has learnt. All are required.
type Hooks struct {
	Send func(wire.Packet)
	// OnGeneration reports the generation of a collection, as soon as any message shows it (T8).
	OnGeneration func(target wire.Target, generation uint64)
	// OnStoreLost reports that the file is not the one that the tab knew.
	OnStoreLost func(error)
	// OnStoreInfo reports what the store says of itself, after any OnStoreLost.
	OnStoreInfo func(store string, info wire.StoreInfo)
	// OnWiped reports that the database is being wiped.
	OnWiped func(error)
	// OnStall reports that the leader has gone silent, or with nil that it is back.
	OnStall func(error)
	// OnHeartbeat comes every few seconds while the tab is visible.
	OnHeartbeat func()
}

// A Link is a tab's way to the store, whichever tab leads.
type Link struct {
	tab       string
	hooks     Hooks
	waits     *wait.Set
	fence     fence
	heartbeat heartbeat
	sorter    noticeSorter

	// calls holds the unanswered requests, oldest first.
	calls  []*Call
	lastID uint64
	lanes  [wire.Lanes]laneNumbers
}

// laneNumbers has the last number that was given out in a lane, and the last that was answered.
type laneNumbers struct{ numbered, answered uint64 }

// A Call is a request that is waiting for its reply.
type Call struct {
	link    *Link
	request wire.Request
	waiter  *wait.Waiter
	reply   *wire.Reply
	// inOrder is true if the call neither passes those of the other lane, nor is passed by them.
	inOrder bool
	// sent is true once the present term has been sent the request, and pings is how
	// many pings had gone before it.
	sent  bool
	pings uint64
}

// NewLink returns a link that has begun to look for the store. Notices go to queue
// once [Link.FollowNotices] has been called.
func NewLink(tab string, clock *wait.Clock, waits *wait.Set, queue *Queue, hooks Hooks) *Link {
	l := &Link{tab: tab, hooks: hooks, waits: waits}
	l.heartbeat = heartbeat{link: l, clock: clock, visible: true}
	l.sorter = noticeSorter{link: l, clock: clock, queue: queue}
	l.ping()
	l.heartbeat.schedule()
	return l
}

// Call sends a request until some leader answers it. The changing requests of one lane
// take effect in the order of their calls, once each (W4).
func (l *Link) Call(body wire.Body, done func(*wire.Reply, error)) *Call {
	return l.call(body, false, done)
}

// CallInOrder is [Link.Call] for a changing request that also keeps its place among those
// of the other lane.
func (l *Link) CallInOrder(body wire.Body, done func(*wire.Reply, error)) *Call {
	return l.call(body, true, done)
}

func (l *Link) call(body wire.Body, inOrder bool, done func(*wire.Reply, error)) *Call {
	l.lastID++
	c := &Call{link: l, request: wire.Request{Tab: l.tab, ID: l.lastID, Body: body}, inOrder: inOrder}
	c.waiter = l.waits.New(func(err error) {
		l.forget(c)
		done(c.reply, err)
	})
	if c.waiter.Waiting() {
		if body.ChangesStore() {
			c.lane().numbered++
			c.request.Number = c.lane().numbered
		}
		l.calls = append(l.calls, c)
		l.sendUnsent()
		l.heartbeat.schedule()
	}
	return c
}

// Cancel forgets a read. A changing request cannot be cancelled.
func (c *Call) Cancel() {
	if c != nil && c.request.Number == 0 {
		c.waiter.Cancel()
		c.link.forget(c)
	}
}

// Waiting reports whether c exists and has no answer yet.
func (c *Call) Waiting() bool { return c != nil && c.waiter.Waiting() }

func (c *Call) lane() *laneNumbers { return &c.link.lanes[wire.LaneOf(c.request.Body)] }

func (l *Link) forget(c *Call) {
	l.calls = slices.DeleteFunc(l.calls, func(other *Call) bool { return other == c })
}

func (l *Link) sendUnsent() {
	if l.fence.term == "" {
		return
	}
	for i, c := range l.calls {
		if c.sent || c.waitsFor(l.calls[:i]) {
			continue
		}
		c.sent, c.pings = true, l.fence.pings
		c.request.Term, c.request.Answered = l.fence.term, c.lane().answered
		c.request.PassesStage = c.passesStage(l.calls[:i])
		l.hooks.Send(wire.Pack(wire.Inbox, &c.request))
	}
}

// waitsFor reports whether c may be sent only once some of the earlier calls are answered.
func (c *Call) waitsFor(earlier []*Call) bool {
	if c.request.Number == 0 {
		return false
	}
	if c.request.Number > c.lane().answered+maxChanging[wire.LaneOf(c.request.Body)] {
		return true
	}
	return slices.ContainsFunc(earlier, func(other *Call) bool {
		switch {
		case other.request.Number == 0:
			return false
		case other.lane() == c.lane():
			return !other.sent
		default:
			return other.inOrder || c.inOrder
		}
	})
}

// passesStage reports whether c is of the user's lane, and one of the earlier calls publishes a stage.
func (c *Call) passesStage(earlier []*Call) bool {
	inUserLane := c.request.Number != 0 && wire.LaneOf(c.request.Body) == wire.UserLane
	return inUserLane && slices.ContainsFunc(earlier, (*Call).publishes)
}

func (c *Call) publishes() bool {
	return slices.ContainsFunc(wire.SourceRequestsIn(c.request.Body), func(request wire.SourceRequest) bool {
		_, publishes := request.(*wire.PublishStage)
		return publishes
	})
}

func (l *Link) ping() {
	l.hooks.Send(wire.Pack(wire.Inbox, &wire.Ping{Tab: l.tab, ID: l.fence.nextPing()}))
}

// Receive takes a message from a store. It ignores any other.
func (l *Link) Receive(message wire.Message) {
	switch m := message.(type) {
	case *wire.Pong:
		if l.fence.provesNewTerm(m) {
			l.handOver(m)
		}
		if l.isPresentTerm(m.Position) {
			l.hooks.OnStoreInfo(l.StoreName(), m.Info)
			l.resendBefore(m.ID, m.Queued)
			l.sorter.noteSeq(m.Seq)
		}
	case *wire.Notice:
		if l.isPresentTerm(m.Position) {
			for _, part := range m.Parts {
				l.hooks.OnGeneration(part.Target, part.Generation)
			}
			l.sorter.add(*m)
		}
	case *wire.Reply:
		if l.isPresentTerm(m.Position) {
			m.Store = l.StoreName()
			l.takeReply(m)
			l.sorter.noteSeq(m.Seq)
		}
	}
}

// isPresentTerm lets only the present term's messages through (Q2). Any other may be from
// a leader that the tab has yet to meet, so it asks who is there.
func (l *Link) isPresentTerm(from wire.Position) bool {
	if from.Term != l.fence.term {
		l.ping()
		return false
	}
	l.heartbeat.noteAnswer()
	return true
}

func (l *Link) handOver(to *wire.Pong) {
	met, before := l.fence.term != "", l.fence.store
	l.fence.move(to, l.sorter.head)
	lost := met && l.fence.store != before
	l.sorter.handOver(lost)
	for _, c := range l.calls {
		c.sent = false
	}
	if lost {
		err := fault.New(fault.StoreLost, "the database file was cleared or replaced; it is being synced afresh")
		orphans := l.calls
		l.calls = nil
		for i := range l.lanes {
			l.lanes[i].answered = l.lanes[i].numbered
		}
		l.hooks.OnStoreLost(err)
		for _, c := range orphans {
			c.waiter.Settle(err)
		}
	}
	l.sendUnsent()
}

// resendBefore sends again what a ping overtook, unless the store has queued it. Those
// requests, or their replies, were lost. A store that is only slow is sent nothing twice.
func (l *Link) resendBefore(ping uint64, queued []uint64) {
	for _, c := range l.calls {
		if c.pings < ping && !slices.Contains(queued, c.request.ID) {
			c.sent = false
		}
	}
	l.sendUnsent()
}

func (l *Link) takeReply(m *wire.Reply) {
	if m.Error.Code == fault.Wiped {
		l.hooks.OnWiped(m.Error)
	}
	for _, state := range m.States {
		l.hooks.OnGeneration(state.Target, state.Generation)
	}
	i := slices.IndexFunc(l.calls, func(c *Call) bool { return c.request.ID == m.ID })
	if i < 0 {
		return
	}
	c := l.calls[i]
	if number := c.request.Number; number != 0 {
		// Replies are taken in order. A failure may not have been saved, so the next term skips it by
		// [wire.Request.Answered] alone.
		if number != c.lane().answered+1 {
			return
		}
		c.lane().answered = number
	}
	if c.publishes() {
		for _, other := range l.calls {
			other.sent = other.sent && !other.request.PassesStage
		}
	}
	c.reply = m
	c.waiter.Settle(m.Error.Err())
	l.sendUnsent()
}

// HasUnanswered reports whether any request is unanswered.
func (l *Link) HasUnanswered() bool { return len(l.calls) > 0 }

// StoreName returns the tab's name for the store that it knows, which changes whenever one is
// lost. Replies have that name in place of the id.
func (l *Link) StoreName() string { return l.fence.store }

// Term returns the term whose messages the tab takes.
func (l *Link) Term() string { return l.fence.term }

// LastCommit returns the last commit of that store which the tab has heard of.
func (l *Link) LastCommit() wire.CommitID { return l.fence.lastCommit(l.sorter.head) }

// Remember gives a new link what the tab's last runtime knew of the store.
func (l *Link) Remember(store string, last wire.CommitID) {
	l.fence.store, l.fence.commitAtMove = store, last
}

// FollowNotices starts to put the notices after seq in the queue.
func (l *Link) FollowNotices(seq uint64) { l.sorter.start(seq) }

// Expect tells the link that the store has reached seq, so that its notice is
// recovered if it does not come.
func (l *Link) Expect(seq uint64) { l.sorter.expect(seq) }

// Seq returns the seq up to which every notice has entered the queue.
func (l *Link) Seq() uint64 { return l.sorter.seq }

// SetVisible says whether anyone can see the tab. One that wakes asks what it missed.
func (l *Link) SetVisible(visible bool) {
	l.heartbeat.visible = visible
	if visible {
		l.heartbeat.beat()
		l.heartbeat.schedule()
	}
}

package electric

import (
	"fmt"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// A shape in an atomic group gives its changes to a [source.Member], with their lsn as the
// position. It has reached an lsn once it has brought the end of that transaction, a part of a later one,
// or an up-to-date that names it.

// stalledNudges is how many nudges in a row may be behind before that is reported.
const stalledNudges = 10

// A nudge asks a shape that is idle how far the database has got. It is made beside the live
// request, which so keeps its connection.
type nudge struct {
	call  *call
	pause *wait.Timer
	// behind counts the answers in a row that did not reach what was wanted.
	behind int
}

func (n *nudge) stop() {
	n.call.stop()
	n.call = nil
}

func (st *stream) joinGroup(group *source.Group) {
	st.member = group.Join(st.run, source.MemberHooks{OnWanted: st.nudgeIfBehind, OnCommit: st.onGroupCommit, OnAnswer: st.published})
}

func (st *stream) leaveGroup() {
	if st.member != nil {
		st.nudge.pause.Stop()
		st.member.Leave()
	}
}

func (st *stream) beginLoadInGroup() {
	if st.member != nil {
		st.member.BeginLoad()
	}
}

func (st *stream) onGroupCommit(wasLoad bool) {
	if st.live || wasLoad {
		st.run.ReportUpToDate()
	}
}

// checkFitsGroup returns an error if a chunk has changes that cannot be placed among another shape's.
func (st *stream) checkFitsGroup(log chunk) error {
	name := st.run.Declaration.Name
	isLoading := st.tx != nil
	switch {
	case st.member == nil:
	case log.tagged:
		return fault.New(fault.Unsupported, "the shape of %s has a subquery, whose rows come and go outside of transactions; take it out of its atomic group", name)
	case !isLoading && slices.ContainsFunc(log.parts, func(p part) bool { return p.lsn == 0 }):
		return fault.New(fault.Unsupported, "the shape of %s sent a change with no lsn, which an atomic group needs; upgrade Electric", name)
	}
	return nil
}

// holdForGroup gives the member a chunk that ends at offset.
func (st *stream) holdForGroup(log chunk, offset string) {
	for i, part := range log.parts {
		st.at.Received += int64(part.count)
		after := st.at
		after.Offset = part.end
		// The next chunk may show that the transaction ended here.
		if i == len(log.parts)-1 {
			after.Offset = offset
		}
		st.member.Hold(source.Piece{Position: part.lsn, Ops: part.ops, Count: part.count, Txids: part.txids, Cursor: after.cursor})
		if part.end == "" {
			st.member.StopShortOf(part.lsn)
		} else {
			st.member.Reach(part.lsn)
		}
	}
	if log.upToDate {
		st.member.Reach(log.lsn)
	}
}

// onUpToDateInGroup leaves all that the stream has read to the group's next commits.
func (st *stream) onUpToDateInGroup() {
	if st.tx != nil {
		// A stage that was adopted may hold changes that this run has not read.
		st.member.EndLoad(st.tx, st.at.cursor, max(st.lsn, parseOffset(st.at.Offset)[0]))
		st.tx = nil
	}
	if st.awaitsFreshLog() {
		st.member.ConfirmRunWrites()
	}
	st.report(wire.Live, nil)
	if st.member.IsCaughtUp() {
		st.run.ReportUpToDate()
	}
}

// nudgeIfBehind asks for the shape's position if the group waits for it, and no request under way would tell.
func (st *stream) nudgeIfBehind() {
	n := &st.nudge
	if st.member == nil {
		return
	}
	wanted := st.member.Wanted()
	if wanted == 0 {
		n.behind = 0
		n.pause.Stop()
		return
	}
	isIdle := st.live && (st.phase == requesting || st.phase == pausing || st.phase == betweenPolls)
	if !isIdle || n.call != nil || n.pause.Pending() {
		return
	}
	// No cache has an answer from before the wanted change, and all clients that want it can share one.
	params := st.params(st.at)
	params.set("cache-buster", fmt.Sprint(wanted, "-", n.behind))
	n.call = st.call(source.Request{URL: st.url(params, false)}, nil, func(r response) {
		if !r.Partial {
			n.call = nil
			st.onNudgeAnswer(r, wanted)
		}
	})
}

func (st *stream) onNudgeAnswer(r response, wanted uint64) {
	lsn, hasOnlyPosition := st.readPosition(r)
	if !hasOnlyPosition {
		// Changes or trouble are the stream's business, and this answer takes the place of the live one.
		st.enter(deciding)
		st.live = false
		st.events.open = false
		st.onResponse(r, 0)
		return
	}
	n := &st.nudge
	st.member.Reach(lsn)
	if lsn >= wanted {
		n.behind = 0
		st.report(wire.Live, nil)
	} else {
		// The server names a position only after all shapes have its transaction, so a quick nudge can be behind.
		n.behind++
		n.pause = st.run.Clock.After(st.run.Clock.Backoff(n.behind, 20*time.Millisecond, 10*time.Second), st.nudgeIfBehind)
	}
	if n.behind >= stalledNudges {
		const message = "the shape of %s stays at lsn %d while its atomic group has reached %d; all must come from one database, through no cache that ignores cache-buster"
		st.report(wire.Syncing, fault.New(fault.ServerError, message, st.run.Declaration.Name, lsn, wanted))
	}
	st.member.Update()
}

// readPosition returns the lsn of a response that says no more than that the log has nothing new.
func (st *stream) readPosition(r response) (lsn uint64, hasOnlyPosition bool) {
	isAtSamePlace := r.Header["electric-handle"] == st.at.Handle && r.Header["electric-offset"] == st.at.Offset
	if r.err != nil || r.Status != 200 || !isAtSamePlace {
		return 0, false
	}
	log, err := st.readChunk(r.Body, 0, false)
	return log.lsn, err == nil && log.upToDate && len(log.parts) == 0
}

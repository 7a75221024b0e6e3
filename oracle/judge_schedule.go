package oracle

import (
	"slices"

	"github.com/tabstep/tabstep/internal/wire"
)

// The store answers some requests at once, and queues the others for its steps. This file
// says when it takes those, and judges their order (W6).

// A pace says when the store takes its steps.
type pace int

const (
	prompt pace = iota // Before it gets another message.
	slow               // Once no message is on its way, or in a shuffle.
	held               // Only when a script says.
)

var paces = map[string]pace{"prompt": prompt, "slow": slow, "held": held}

func (w *World) canStep() bool {
	return w.leader != nil && !w.leader.host.frozen && w.leader.store.Busy() && w.leader.store.Rest() == 0
}

// stepStore is the script's "store slow", "store held", "store prompt" or "store steps 3".
func stepStore(s step) {
	if pace, named := paces[s.args[0]]; named {
		s.pace = pace
		return
	}
	need(s.canStep(), "a store with queued work")
	for i := 0; i < number(s.args[1]) && s.canStep(); i++ {
		s.leader.step()
	}
}

// A rank is the oracle's own idea of how urgent a request is. A lower one goes first.
type rank int

const (
	urgent rank = iota
	awaitedRead
	commit
	rerun
)

// longestWait is how many steps in a row may pass over a rank that has work.
const longestWait = 6

func rankOf(request *wire.Request) rank {
	ofView := map[bool]rank{false: awaitedRead, true: rerun}
	switch m := request.Body.(type) {
	case wire.SourceRequest, *wire.CommitGroup:
		return commit
	case *wire.ReadNested:
		return awaitedRead
	case *wire.Shrink:
		return rerun
	case *wire.Select:
		return ofView[m.Refresh]
	case *wire.SQL:
		if !m.Plan {
			return ofView[m.Refresh]
		}
	case *wire.Read:
		if m.ServerRowsOnly || slices.ContainsFunc(m.Pieces, func(piece wire.PieceRequest) bool { return piece.Rows > 0 }) {
			return awaitedRead
		}
	}
	return urgent
}

// judgeArrival requires that a write or small read is not queued, and that all else is.
func (l *leader) judgeArrival(request *wire.Request, sent []wire.Message) {
	if rankOf(request) != urgent {
		insist(len(sent) == 0, "W6", "the store served %T at once", request.Body)
		return
	}
	isQueued := func(other *wire.Request) bool { return other.Tab == request.Tab && other.ID == request.ID }
	insist(!slices.ContainsFunc(l.store.Queued(), isQueued), "W6", "the store has queued %T", request.Body)
	if _, writes := request.Body.(*wire.Write); writes && len(sent) > 0 && l.hasQueued(commit) {
		l.w.reach("a write passes a commit")
	}
}

// judgeStep requires that the store takes the most urgent request, unless another has
// waited for some steps, and that none waits for long.
func (l *leader) judgeStep(request *wire.Request, sent []wire.Message) {
	taken := rankOf(request)
	for r := awaitedRead; r <= rerun; r++ {
		if r == taken || !l.hasQueued(r) {
			continue
		}
		if r < taken {
			insist(l.passedOver[taken] > 1, "W6", "the store took %T ahead of something more urgent", request.Body)
			l.w.reach("a request that has waited goes first")
		}
		l.passedOver[r]++
		insist(l.passedOver[r] <= longestWait, "W6", "the store starves its requests of rank %d", r)
	}
	l.passedOver[taken] = 0
	if taken == commit && len(sent) == 0 && slices.Contains(l.store.Queued(), request) {
		l.w.reach("a stage is applied in pieces")
	}
}

func (l *leader) hasQueued(r rank) bool {
	return slices.ContainsFunc(l.store.Queued(), func(request *wire.Request) bool {
		return rankOf(request) == r && !slices.Contains(l.store.Held(), request)
	})
}

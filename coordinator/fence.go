package coordinator

import (
	"strings"

	"github.com/tabstep/tabstep/internal/wire"
)

// wentBackSign follows the id in the name of a store that was seen to go back.
const wentBackSign = "~"

// StoreID returns the id in a tab's name for a store, which is the same in every tab.
func StoreID(name string) string {
	id, _, _ := strings.Cut(name, wentBackSign)
	return id
}

// A fence knows which term is the present one (Q2).
//
// Terms and store ids are unique but have no order: counting terms would need a
// write on every opening, and a cleared file would forget the count. Instead a
// term must prove itself by answering a ping that was sent after the tab moved to
// its present one. Only one store is open at a time, so no former term can.
type fence struct {
	// store is the tab's name for the present store: at first, its id. A file that loses the
	// end of its WAL keeps that id, and gives the lost seqs to other commits. So it gets a
	// new name, and nothing that was said of it before is taken to be said of it now.
	store string
	term  string
	// commitAtMove is the store's last commit at the move. Any later one is the present term's.
	commitAtMove wire.CommitID
	// pings counts the pings sent, and moved is what it was at the last move.
	pings, moved uint64
}

func (f *fence) nextPing() uint64 {
	f.pings++
	return f.pings
}

func (f *fence) provesNewTerm(pong *wire.Pong) bool { return pong.Term != f.term && pong.ID > f.moved }

// lastCommit returns the last commit that the tab has heard of, given the highest seq.
func (f *fence) lastCommit(head uint64) wire.CommitID {
	if head > f.commitAtMove.Seq {
		return wire.CommitID{Seq: head, Term: f.term}
	}
	return f.commitAtMove
}

func (f *fence) move(to *wire.Pong, head uint64) {
	switch {
	case to.Store != StoreID(f.store):
		f.store = to.Store
	case !to.Has(f.lastCommit(head)):
		f.store = to.Store + wentBackSign + to.Term
	}
	f.term, f.moved, f.commitAtMove = to.Term, f.pings, to.Terms.CommitAt(to.Seq)
}

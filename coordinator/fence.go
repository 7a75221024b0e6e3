package coordinator

import "github.com/tabstep/tabstep/internal/wire"

// A fence knows which term is the present one (Q2).
//
// Terms and store ids are unique but have no order: counting terms would need a
// write on every opening, and a cleared file would forget the count. Instead a
// term must prove itself by answering a ping that was sent after the tab moved to
// its present one. Only one store is open at a time, so no former term can.
type fence struct {
	store, term string
	// pings counts the pings sent, and moved is what it was at the last move.
	pings, moved uint64
}

func (f *fence) nextPing() uint64 {
	f.pings++
	return f.pings
}

func (f *fence) proves(pong *wire.Pong) bool { return pong.Term != f.term && pong.ID > f.moved }

func (f *fence) move(to wire.Position) { f.store, f.term, f.moved = to.Store, to.Term, f.pings }

// Package hydration owns a collection's commit turn, and the gate that every
// hydration passes. It does not know what a hydration reads, or who reserves.
package hydration

import "slices"

// A Gate holds hydrations back while a source has the commit turn (T1).
//
// Reservations share the turn, but one that is made while hydrations wait for an
// earlier one lines up behind them. Otherwise a source that reserves again before
// its last commit is answered would keep readers out for ever (T6).
type Gate struct {
	// hasStore is false while the tab has no store to read from.
	hasStore bool
	// holders have the turn. While there is one, nothing starts.
	holders []*Place
	// line is in order of arrival.
	line []*Place
}

// A Place is a hydration at the gate, or a reservation of the turn.
type Place struct {
	gate *Gate
	// start is nil for a reservation.
	start func(Pass)
	// forCommit is true of a reservation that lasts only until the store answers.
	forCommit bool
}

// SetHasStore says whether there is a store to read from.
func (g *Gate) SetHasStore(open bool) { g.hasStore = open }

// Admit lines a hydration up. It starts in [Gate.Advance], never before.
func (g *Gate) Admit(start func(Pass)) *Place {
	p := &Place{gate: g, start: start}
	g.line = append(g.line, p)
	return p
}

// Reserve takes the commit turn.
func (g *Gate) Reserve() *Place {
	p := &Place{gate: g}
	if len(g.holders) > 0 && len(g.line) > 0 {
		g.line = append(g.line, p)
	} else {
		g.holders = append(g.holders, p)
	}
	return p
}

// ReserveForCommit takes the commit turn for a commit that is on its way to the store. A busy
// source does that again and again, so it does not hold back a [Joint] that was waiting already.
func (g *Gate) ReserveForCommit() *Place {
	p := g.Reserve()
	p.forCommit = true
	return p
}

// Advance starts the hydrations that may start, and reports whether there were
// any. This is the one place where a hydration starts.
func (g *Gate) Advance() (started bool) {
	for len(g.line) > 0 {
		p := g.line[0]
		if p.start != nil && g.shut() {
			break
		}
		g.line = g.line[1:]
		if p.start == nil {
			g.holders = append(g.holders, p)
			continue
		}
		started = true
		startWithPass(p.start)
	}
	return started
}

// Reserved reports whether a source has the turn.
func (g *Gate) Reserved() bool { return len(g.holders) > 0 }

func (g *Gate) shut() bool { return g.Reserved() || !g.hasStore }

// Waiting reports whether p exists and is still in line.
func (p *Place) Waiting() bool { return p != nil && slices.Contains(p.gate.line, p) }

// Leave withdraws a hydration that has not started (T11), or releases a
// reservation. Releasing the last starts the waiting hydrations at once (T5, T6).
func (p *Place) Leave() {
	if p == nil {
		return
	}
	g, same := p.gate, func(other *Place) bool { return other == p }
	g.line = slices.DeleteFunc(g.line, same)
	if slices.Contains(g.holders, p) {
		g.holders = slices.DeleteFunc(g.holders, same)
		g.Advance()
	}
}

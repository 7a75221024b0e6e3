package coordinator

import (
	"slices"

	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Collection is where the queue's notices go.
type Collection struct {
	Gate *hydration.Gate
	// Apply changes windows in memory by a part of the commit at seq, and reads nothing.
	Apply func(seq uint64, part wire.Part)
	// Hydrate reads whatever the notices left windows without.
	Hydrate func(hydration.Pass)
	// Independent is true of the outbox. Every write changes it, so if its parts waited with
	// the rest of their notices, any write would hold up every later one.
	Independent bool
}

// A Queue is the one way by which commits and resets reach a tab's windows (Q1).
//
// It applies all the parts of a notice in one step (M1). It has a line for each collection,
// so that a notice which waits holds up only those that share a collection with it (T4).
type Queue struct{ lines map[string]*line }

type line struct {
	Collection
	// waiting has the entries with a part for this collection, in order of seq.
	waiting []*entry
	// place is at the gate while any of those parts needs to pass it.
	place *hydration.Place
}

// An entry is a notice in the queue.
type entry struct {
	// The notice stands for its collections' commits from one seq up to its own.
	from, seq uint64
	parts     []wire.Part
	// lines has the line of each part. gated has those whose gate the entry has yet to pass.
	lines, gated []*line
}

// Add gives a collection its line. The parts for any other are dropped.
func (q *Queue) Add(name string, c Collection) {
	if q.lines == nil {
		q.lines = map[string]*line{}
	}
	q.lines[name] = &line{Collection: c}
}

// push takes the next notice. A part that windows can apply from memory needs no
// hydration, unless it was recovered from a gap (Q3).
func (q *Queue) push(n wire.Notice, from uint64, recovered bool) {
	together := &entry{from: from, seq: n.Seq}
	apart := &entry{from: from, seq: n.Seq}
	for _, part := range n.Parts {
		l := q.lines[part.Collection]
		if l == nil {
			continue
		}
		needsHydration := part.Effect != wire.Changed || recovered
		if l.Independent {
			l.add(apart, part, needsHydration)
		} else {
			l.add(together, part, needsHydration)
		}
	}
	together.applyIfReady()
	apart.applyIfReady()
}

func (l *line) add(e *entry, part wire.Part, needsHydration bool) {
	l.waiting = append(l.waiting, e)
	e.parts = append(e.parts, part)
	e.lines = append(e.lines, l)
	if !needsHydration {
		return
	}
	e.gated = append(e.gated, l)
	if !l.place.Waiting() {
		l.place = l.Gate.Admit(l.passGate)
	}
}

// passGate is one hydration for all that waited at the gate: no reservation can come in between.
func (l *line) passGate(pass hydration.Pass) {
	for _, e := range l.waiting {
		e.gated = slices.DeleteFunc(e.gated, func(other *line) bool { return other == l })
	}
	l.drain()
	l.Hydrate(pass)
}

// drain applies the line's first entries that are ready, and then those that waited behind them in other lines.
func (l *line) drain() {
	for unblocked := []*line{l}; len(unblocked) > 0; unblocked = unblocked[1:] {
		waiting := unblocked[0].waiting
		if len(waiting) > 0 && waiting[0].applyIfReady() {
			unblocked = append(unblocked, waiting[0].lines...)
		}
	}
}

// applyIfReady applies the entry if it has passed its gates and is the first in each of its lines.
func (e *entry) applyIfReady() (applied bool) {
	isBehind := func(l *line) bool { return l.waiting[0] != e }
	if len(e.gated) > 0 || slices.ContainsFunc(e.lines, isBehind) {
		return false
	}
	for i, l := range e.lines {
		l.waiting = l.waiting[1:]
		l.Apply(e.seq, e.parts[i])
	}
	return true
}

// Holds reports whether news of a commit to the collection up to seq may still be waiting.
func (q *Queue) Holds(name string, seq uint64) bool {
	waiting := q.lines[name].waiting
	return len(waiting) > 0 && waiting[0].from <= seq
}

// FirstWaiting returns the seq of the earliest commit to the collection whose news may still be waiting.
func (q *Queue) FirstWaiting(name string) (seq uint64, isWaiting bool) {
	waiting := q.lines[name].waiting
	if len(waiting) == 0 {
		return 0, false
	}
	return waiting[0].from, true
}

// WaitsAt reports whether news of a commit to the collection up to seq waits at a gate, or behind a
// notice that does. That gate may be another collection's.
func (q *Queue) WaitsAt(name string, seq uint64, gate *hydration.Gate) bool {
	// ahead has the seq up to which each line's entries must be applied first.
	ahead := map[*line]uint64{q.lines[name]: seq}
	for lines := []*line{q.lines[name]}; len(lines) > 0; lines = lines[1:] {
		l := lines[0]
		for _, e := range l.waiting {
			if e.from > ahead[l] {
				break
			}
			for _, other := range e.lines {
				if other.Gate == gate && slices.Contains(e.gated, other) {
					return true
				}
				if e.seq > ahead[other] {
					ahead[other] = e.seq
					lines = append(lines, other)
				}
			}
		}
	}
	return false
}

// Drop discards the waiting notices, which came from a store that is lost.
func (q *Queue) Drop() {
	for _, l := range q.lines {
		l.place.Leave()
		l.waiting = nil
	}
}

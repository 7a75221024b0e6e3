package oracle

import (
	"slices"
)

// This file judges law R1: a relative change is shown exactly once. Until a bump is sent, it must be added to the stored
// row. After that the stored row may have it already, so it must be added to one from before the server had it.

// An anchor is a stored version of a row, from when the server had none of the bumps that were on top.
type anchor struct {
	base   row
	exists bool
	// inBase has the writes that had been confirmed by then.
	inBase []*write
	// isGuess is true of a version that the server has had, and that the store may never have.
	isGuess bool
}

// bumps reports whether the write has a bump of a row.
func (x *write) bumps(k key) bool {
	return slices.ContainsFunc(x.in(k.collection), func(e edit) bool { return e.verb == "bump" && e.row.ID == k.id })
}

// judgeBumps judges the V of each row with a bump that may have been sent, and puts that in want.
func (w *World) judgeBumps(name string, bases, want rows, now *view) {
	// A write that this collection has confirmed keeps its effect, also if it is discarded while it waits for another.
	writes := slices.DeleteFunc(w.stored("pending", "accepted", "confirmed", "dropped"), func(x *write) bool {
		return len(x.in(name)) == 0 || x.state == "dropped" && !x.lifted[name]
	})
	confirmed := slices.DeleteFunc(slices.Clone(writes), func(x *write) bool { return !x.lifted[name] })
	unconfirmed := slices.DeleteFunc(slices.Clone(writes), func(x *write) bool { return x.lifted[name] })
	_, laid := overlaid(nil, name, unconfirmed)
	for _, e := range laid {
		k := key{name, e.row.ID}
		if e.verb != "bump" || now.anchors[k] != nil {
			continue
		}
		bumping := slices.DeleteFunc(slices.Clone(unconfirmed), func(x *write) bool { return !x.bumps(k) })
		isSent := slices.ContainsFunc(bumping, func(x *write) bool { return x.mayBeSent })
		isReceived := slices.ContainsFunc(bumping, func(x *write) bool { return x.receipt != nil })
		anchors := w.anchorsOf(k, bases, confirmed, isSent, isReceived)
		now.anchors[k] = anchors

		shown, isShown := now.shown[name][k.id]
		if r, isWanted := want[k.id]; isSent && isShown && isWanted {
			w.judgeBumpedRow(k, shown.V, bases, writes, anchors)
			if r.V != shown.V && isReceived {
				w.reach("a row has a bump that is not confirmed")
			}
			r.V = shown.V
			want[k.id] = r
		}
	}
}

// anchorsOf returns the versions of a row that its bumps may now be added to. isSent is true
// if any of them may have been sent, and isReceived if the server has one.
func (w *World) anchorsOf(k key, bases rows, confirmed []*write, isSent, isReceived bool) []anchor {
	base, exists := bases[k.id]
	present := anchor{base: base, exists: exists, inBase: confirmed}
	anchors := slices.Clone(w.books.last.anchors[k])
	if exists {
		if !isSent {
			return []anchor{present}
		}
		if !isReceived || len(anchors) == 0 {
			return append(anchors, present)
		}
		return anchors
	}

	// A store that has lost the row goes by the last version that it had.
	hadRow := slices.ContainsFunc(anchors, func(a anchor) bool { return a.exists && !a.isGuess })
	switch {
	case !isSent && !hadRow:
		anchors = slices.DeleteFunc(anchors, func(a anchor) bool { return !a.isGuess })
		anchors = append(anchors, present)
	case !isSent && w.hasEvictedForbidden(k.collection):
		// A row that goes with a forbidden partition leaves no version behind.
		anchors = append(anchors, present)
	case len(anchors) == 0:
		anchors = append(anchors, present)
	}
	if isReceived {
		return anchors
	}
	return w.withServerVersions(anchors, k, confirmed)
}

// hasEvictedForbidden reports whether a partition of a collection may have gone because the server forbade it.
func (w *World) hasEvictedForbidden(collection string) bool {
	wasForbidden := func(shape string) bool { return w.wasForbidden[shape] }
	return w.hasPartitions(collection) && w.evictsIfForbidden && slices.ContainsFunc(w.shapesOf(collection, groups...), wasForbidden)
}

// withServerVersions adds an anchor for each version of a row in the server's log. One commit, or one
// transaction, can change a row and then delete it, so the last version that the store had may never have shown.
func (w *World) withServerVersions(anchors []anchor, k key, confirmed []*write) []anchor {
	for _, logged := range slices.Concat(w.servers[k.collection].log...) {
		version := logged.row
		isListed := slices.ContainsFunc(anchors, func(a anchor) bool { return a.base == version && slices.Equal(a.inBase, confirmed) })
		if version.ID == k.id && !isListed {
			anchors = append(slices.Clip(anchors), anchor{base: version, exists: true, inBase: confirmed, isGuess: true})
		}
	}
	return anchors
}

func (w *World) judgeBumpedRow(k key, shown int, bases rows, writes []*write, anchors []anchor) {
	if slices.ContainsFunc(w.stored("pending", "accepted", "confirmed"), func(x *write) bool { return x.wasSentElsewhere && x.bumps(k) }) {
		// No store can know what the server has from one that is lost.
		return
	}
	var allowed []int
	lacksAnchor := false
	for _, a := range anchors {
		start := rows{}
		if a.exists {
			start[k.id] = a.base
		}
		since := slices.DeleteFunc(slices.Clone(writes), func(x *write) bool { return slices.Contains(a.inBase, x) })
		result, _ := overlaid(start, k.collection, since)
		r, exists := result[k.id]
		lacksAnchor = lacksAnchor || !exists
		allowed = append(allowed, r.V)
		if v, isSet := valueSetBy(k, since); !exists && isSet {
			allowed = append(allowed, v)
		}
	}
	if lacksAnchor {
		w.reach("a bump is sent while its row is not stored")
		allowed = append(allowed, atMostOnce(k, bases, writes)...)
	}
	insist(slices.Contains(allowed, shown), "R1", "row %d of %s has v%d, and with each bump once it would have one of %v", k.id, k.collection, shown, allowed)
}

// valueSetBy returns the V that some writes give a row, if that is the same whatever V the row had.
func valueSetBy(k key, writes []*write) (v int, isSet bool) {
	fromZero, _ := overlaid(rows{k.id: {ID: k.id, V: 0}}, k.collection, writes)
	fromOne, _ := overlaid(rows{k.id: {ID: k.id, V: 1}}, k.collection, writes)
	r, exists := fromZero[k.id]
	return r.V, exists && r.V == fromOne[k.id].V
}

// atMostOnce returns what a row may show if the store has no version from before its bumps were sent: it leaves those out.
func atMostOnce(k key, bases rows, writes []*write) (allowed []int) {
	unconfirmed := slices.DeleteFunc(slices.Clone(writes), func(x *write) bool { return x.lifted[k.collection] })
	for sentCount := len(unconfirmed); sentCount >= 0; sentCount-- {
		result := copyOf(bases)
		for i, x := range unconfirmed {
			for _, e := range x.in(k.collection) {
				if e.verb != "bump" || i >= sentCount {
					e.apply(result, true)
				}
			}
		}
		allowed = append(allowed, result[k.id].V)
		if sentCount > 0 && unconfirmed[sentCount-1].receipt != nil && unconfirmed[sentCount-1].bumps(k) {
			break
		}
	}
	return allowed
}

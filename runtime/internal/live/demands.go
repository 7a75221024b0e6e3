package live

import (
	"cmp"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A demandSet asks for one query to be covered. It has a demand for each source that brings any of its rows.
type demandSet []*demand

// newDemandSet returns one that calls onArrived when the rows of an answer are visible, and no other answer is awaited.
func newDemandSet(e *env.Env, sources collection.List, wanted func() query.Query, onArrived func()) demandSet {
	set := make(demandSet, len(sources))
	for i, c := range sources {
		set[i] = &demand{env: e, collection: c, query: func() query.Query { return c.Narrow(wanted()) }}
		set[i].onArrived = func() {
			if !slices.ContainsFunc(set, (*demand).isBeingServed) {
				onArrived()
			}
		}
	}
	return set
}

// sendIfDue makes the demands that are due. A partition that has been served is asked again only
// after a change, or the query would spin while it waits for another.
func (set demandSet) sendIfDue() {
	set.each((*demand).followOwner)
	isBusy := slices.ContainsFunc(set, (*demand).isBeingServed)
	for _, d := range set {
		mayLackRows := d.servedAt == 0 || !isBusy && d.collection.Root().ChangedAt > d.servedAt
		if len(set) == 1 || mayLackRows {
			d.sendIfDue()
		}
	}
}

func (set demandSet) each(do func(*demand)) {
	for _, d := range set {
		do(d)
	}
}

// failure returns why a demand has failed, if any has.
func (set demandSet) failure() (err fault.Error) {
	for _, d := range set {
		err = cmp.Or(err, d.err)
	}
	return err
}

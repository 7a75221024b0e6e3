package hydration

import (
	"math"
	"slices"
)

// A Joint is a hydration that reads several collections at once.
type Joint struct{ place *Place }

// AdmitAll lines up a hydration of several collections. It waits at one gate at a time, so it holds up no
// reservation of the others. It waits for every reservation, except those for commits that are sent after it
// lined up (T6). Otherwise two busy sources could take turns to keep it out for ever.
func AdmitAll(gates []*Gate, start func(Pass)) *Joint { return admitAll(gates, math.MaxInt, start) }

// maxDetours is how often [AdmitAllSoon] is sent on to another gate before later reservations are behind it.
const maxDetours = 2

// AdmitAllSoon is [AdmitAll] for a hydration that no sources can keep out, even by reserving in turns (M2).
func AdmitAllSoon(gates []*Gate, start func(Pass)) *Joint { return admitAll(gates, maxDetours, start) }

func placesAt(gates []*Gate) (places []*Place) {
	for _, g := range gates {
		places = slices.Concat(places, g.holders, g.line)
	}
	return places
}

func admitAll(gates []*Gate, detoursLeft int, start func(Pass)) *Joint {
	ahead := placesAt(gates)
	// lastAhead has the reservations that there were at the last detour.
	var lastAhead []*Place
	holdsBack := func(holder *Place) bool {
		isAwaited := detoursLeft > 0 || slices.Contains(lastAhead, holder)
		return !holder.forCommit && isAwaited || slices.Contains(ahead, holder)
	}
	shut := func(g *Gate) bool { return !g.hasStore || slices.ContainsFunc(g.holders, holdsBack) }

	j := &Joint{}
	var try func(Pass)
	try = func(pass Pass) {
		if i := slices.IndexFunc(gates, shut); i >= 0 {
			detoursLeft--
			if detoursLeft == 0 {
				lastAhead = placesAt(gates)
			}
			j.place = gates[i].Admit(try)
			return
		}
		start(pass)
	}
	j.place = gates[0].Admit(try)
	return j
}

// Waiting reports whether j exists and has yet to start.
func (j *Joint) Waiting() bool { return j != nil && j.place.Waiting() }

// Leave withdraws a hydration that has not started.
func (j *Joint) Leave() {
	if j != nil {
		j.place.Leave()
	}
}

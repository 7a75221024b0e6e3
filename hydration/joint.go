package hydration

import "slices"

// A Joint is a hydration that reads several collections at once.
type Joint struct{ place *Place }

// AdmitAll lines up a hydration of several collections. It waits at one gate at a time, so it holds up no
// reservation of the others. It waits for every reservation, except those for commits that are sent after it
// lined up (T6). Otherwise two busy sources could take turns to keep it out for ever.
func AdmitAll(gates []*Gate, start func(Pass)) *Joint {
	var ahead []*Place
	for _, g := range gates {
		ahead = slices.Concat(ahead, g.holders, g.line)
	}
	holdsBack := func(holder *Place) bool { return !holder.forCommit || slices.Contains(ahead, holder) }
	shut := func(g *Gate) bool { return !g.hasStore || slices.ContainsFunc(g.holders, holdsBack) }

	j := &Joint{}
	var try func(Pass)
	try = func(pass Pass) {
		if i := slices.IndexFunc(gates, shut); i >= 0 {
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

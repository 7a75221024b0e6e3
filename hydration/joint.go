package hydration

import "slices"

// A Joint is a hydration that reads several collections at once.
type Joint struct{ place *Place }

// AdmitAll lines a hydration up that starts only when none of the gates is shut. It waits
// at one gate at a time, so it holds up no reservation of the others.
func AdmitAll(gates []*Gate, start func(Pass)) *Joint {
	j := &Joint{}
	var try func(Pass)
	try = func(pass Pass) {
		if i := slices.IndexFunc(gates, (*Gate).shut); i >= 0 {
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

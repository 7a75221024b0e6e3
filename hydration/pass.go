package hydration

// A Pass is given to a hydration at the moment that it may start. Whatever reads rows for a query or a source
// asks for one, and only a [Gate] can make one, so no such read can go around the gate.
type Pass interface {
	// Check panics if the pass has been kept beyond the call that it was given to.
	Check()
	isFromGate()
}

type pass struct{ expired bool }

func (p *pass) Check() {
	if p.expired {
		panic("a hydration started with a pass that had expired")
	}
}

func (*pass) isFromGate() {}

// startWithPass gives a hydration a pass that is good until it returns.
func startWithPass(start func(Pass)) {
	p := &pass{}
	start(p)
	p.expired = true
}

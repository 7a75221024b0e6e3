package runtime

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wire"
)

// A collection's status is its owner's word and nothing else (Q5). These are the
// only places that change it.

// setOwner takes or gives up the role of owner.
func (c *collection) setOwner(held bool) {
	o := &c.owner
	reason := fault.New(fault.Aborted, "this tab no longer runs the source of %s", c.d.Name)
	switch {
	case held && !o.held:
		o.held, o.status = true, c.word.Status
		o.status.Connection, o.status.Error = wire.Connecting, fault.Error{}
		o.restart(reason, 0)
	case !held && o.held:
		o.resign(reason)
		c.word.Serving = ""
		c.tab.ask()
	}
}

// speak tells all tabs of any change in how this tab's source is doing, and reports
// whether there was one. It is called as a step ends, so a thousand rows make one word.
func (c *collection) speak() bool {
	o, t := &c.owner, c.tab
	if o.run != nil {
		o.status.Replacing = o.run.Replacing()
	}
	changed := o.held && o.run != nil && (c.word.Owner != t.id || c.word.Status != o.status || c.word.Serving != o.serving())
	if changed {
		c.word = wire.Word{Target: c.target, Owner: t.id, Count: t.nextID(), Serving: o.serving(), Status: o.status}
		c.tell(wire.All)
	}
	return changed
}

// tell repeats this tab's word, if it is the owner.
func (c *collection) tell(to string) {
	if c.owner.held && c.word.Owner == c.tab.id {
		c.tab.send(to, &c.word)
	}
}

// hear takes another tab's word. A former owner's may come late, and is put right
// when the tab next asks.
func (c *collection) hear(word wire.Word) {
	if !c.owner.held && (word.Owner != c.word.Owner || word.Count > c.word.Count) {
		c.word = word
	}
}

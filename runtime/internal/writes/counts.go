package writes

import (
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// Counts tells the page how many writes are unsent, and which keeps failing.
type Counts struct {
	page   *env.Page
	outbox *collection.Collection
	// shown is what the page has.
	shown wire.OutboxCounts
}

// NewCounts is given the count of unsent writes that the page has from an earlier runtime.
func NewCounts(e *env.Env, outbox *collection.Collection, unsent int) *Counts {
	return &Counts{page: e.Page, outbox: outbox, shown: wire.OutboxCounts{Pending: unsent}}
}

// ForgetShown has the next count sent whatever it is, because the page's is of a store that is lost.
func (c *Counts) ForgetShown() { c.shown.Pending = -1 }

// Publish sends the page what has changed.
func (c *Counts) Publish() {
	now := c.outbox.Counts
	if now.Pending != c.shown.Pending {
		c.page.Emit(&page.Unsent{Unsent: now.Pending})
	}
	if now.Failing != c.shown.Failing {
		c.page.Emit(&page.Failing{Failing: now.Failing})
	}
	c.shown = now
}

package live

import (
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// Evict answers the page's call, once the tab's queries no longer show the rows.
func (qs *Queries) Evict(c *collection.Collection, command *page.Evict) error {
	if c.Source == nil || !c.Source.OnDemand && !c.Declaration.IsPartitioned() {
		return fault.New(fault.Unsupported, "%s keeps all of its rows, so none can be evicted; that needs partitionBy, or Electric's on-demand mode", c.Name())
	}
	q, err := page.ParseQuery(c.Declaration, command.Query)
	if err != nil {
		return err
	}
	call := qs.env.Page.Call(command.ID)
	qs.env.CallWhenDeclared(&wire.Evict{Target: c.Target, Query: q.Encode(c.Declaration)}, func(reply *wire.Reply, err error) {
		if err != nil {
			call.Settle(err)
			return
		}
		areShowing := qs.AreShowing(reply.Seq, collection.List{c})
		isShown := func() bool { return reply.Store != qs.env.Link.StoreName() || c.HasReached(reply.Seq) && areShowing() }
		qs.env.Waits.Until(isShown, call.Settle)
	})
	return nil
}

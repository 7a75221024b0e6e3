package live

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
)

// This file answers the inspector. None of it has a row's values, so none of it is a hydration.

// Survey answers with what each subscription that has had a result shows.
func (qs *Queries) Survey(command *page.Survey) {
	all := [][]any{}
	for _, s := range qs.subscriptions() {
		q, isWindow := s.feed.(*WindowQuery)
		if s.shown == nil || isWindow && q.collection.IsOwn() {
			continue
		}
		all = append(all, []any{s.id, s.shown.rowCount(), s.shown.complete, s.shown.err.Message})
	}
	text, _ := json.Marshal(all)
	qs.env.Page.Done(command.ID, text, nil)
}

// Explain answers with the store's plan for a query, a search or a count.
func (qs *Queries) Explain(c *collection.Collection, command *page.Explain) error {
	q, err := page.ParseQuery(c.Declaration, command.Query)
	if err != nil {
		return err
	}
	request := &wire.Explain{Select: *selectRequest(c, command.Selection)}
	request.Query = q.Encode(c.Declaration)
	qs.answerWithPlan(command, request)
	return nil
}

// ExplainNested answers with the store's plan for each level of a nested query.
func (qs *Queries) ExplainNested(command *page.ExplainNested) error {
	q, err := qs.newNested(command.Spec)
	if err != nil {
		return err
	}
	request := q.request()
	request.Explain = true
	qs.answerWithPlan(command, request)
	return nil
}

// ListPartitions answers with what is stored of each partition, and how it is being synced.
func (qs *Queries) ListPartitions(c *collection.Collection, command *page.ListPartitions, inUse []string) {
	qs.env.CallWhenDeclared(&wire.ListPartitions{Target: c.Target}, func(reply *wire.Reply, err error) {
		if err != nil {
			qs.env.Page.Refuse(command, err)
			return
		}
		var stored, used page.List
		for _, row := range reply.Result.Rows {
			stored.AddJSON(row)
		}
		for _, name := range inUse {
			var status any
			if partition := c.UsedPartition(name); partition != nil {
				status = partition.OwnerStatus.Status
			}
			text, _ := json.Marshal([]any{json.RawMessage(name), status})
			used.AddJSON(string(text))
		}
		qs.env.Page.Done(command.ID, []byte("["+string(stored.Take())+","+string(used.Take())+"]"), nil)
	})
}

func (qs *Queries) answerWithPlan(command page.Caller, request wire.Body) {
	qs.env.CallWhenDeclared(request, func(reply *wire.Reply, err error) {
		if err != nil {
			qs.env.Page.Refuse(command, err)
			return
		}
		var plan page.List
		for _, line := range reply.Result.Rows {
			plan.AddJSON(line)
		}
		qs.env.Page.Done(command.AsCall().ID, plan.Take(), nil)
	})
}

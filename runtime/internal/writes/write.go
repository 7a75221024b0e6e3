// Package writes owns a tab's side of the app's writes. A [Maker] sends them to the store, an
// [Uploader] sends them on to the server, and [Outcomes] tells the page what became of each.
package writes

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/live"
)

// maxWriteBytes bounds a write, which is held whole in every module that it passes.
const maxWriteBytes = table.MaxRowBytes

var verbs = map[page.Verb]table.Verb{page.InsertVerb: table.Upsert, page.UpdateVerb: table.Update, page.DeleteVerb: table.Delete}

// ParseEdit checks an edit, and returns it as an op on one of the app's collections.
func ParseEdit(collections collection.List, edit page.Edit) (*collection.Collection, table.Op, error) {
	c := collections.OfApp().Named(edit.Collection)
	verb, isVerb := verbs[edit.Op]
	if c == nil || !isVerb {
		return nil, table.Op{}, fault.New(fault.InvalidValue, "there is no %q of a collection %q", edit.Op, edit.Collection)
	}
	op, err := c.Declaration.ParseOp(verb, edit.Row)
	if edit.Terms != nil {
		note, _ := json.Marshal(edit.Terms)
		op.Note = string(note)
	}
	return c, op, err
}

// A Maker takes the page's commands that change the store.
type Maker struct {
	env         *env.Env
	collections collection.List
	queries     *live.Queries
}

// NewMaker returns a maker whose answers wait for a tab's queries.
func NewMaker(e *env.Env, collections collection.List, queries *live.Queries) *Maker {
	return &Maker{env: e, collections: collections, queries: queries}
}

// Write checks a write and sends it to the store. After an error, nothing was sent.
func (m *Maker) Write(command *page.Write) error {
	if err := page.CheckEditCount(command.Edits); err != nil {
		return err
	}
	request := &wire.Write{ID: command.Write, Meta: cmp.Or(command.Meta, "null"), At: m.env.Clock.Now().Milliseconds(), Repeated: command.Repeated}
	request.Action, request.Args = command.Action, command.Args
	request.Coalesce = command.Coalesce && len(command.Edits) == 1 && command.Action == ""
	var touched, deletedFrom collection.List
	for _, edit := range command.Edits {
		c, op, err := ParseEdit(m.collections, edit)
		if err != nil {
			return err
		}
		request.Add(c.Target, op)
		touched = withCollection(touched, c)
		if op.Verb == table.Delete {
			deletedFrom = withCollection(deletedFrom, c)
		}
	}
	if keys := m.collections.Named(outbox.KeysName); keys != nil {
		// The page must know the write's temporary keys by the time that it resolves.
		touched = append(touched, keys)
	}
	request.Cascades = m.cascadesFrom(deletedFrom)
	for _, cascade := range request.Cascades {
		touched = withCollection(touched, m.collections.Named(cascade.To))
	}
	if request.Size() > maxWriteBytes {
		return fault.New(fault.TooLarge, "a write can have at most %d MiB, and nothing of this one was kept; split it", maxWriteBytes>>20)
	}
	m.Request(command.ID, request, touched...)
	return nil
}

func withCollection(list collection.List, c *collection.Collection) collection.List {
	if slices.Contains(list, c) {
		return list
	}
	return append(list, c)
}

// cascadesFrom returns those that deletes in some collections can set off, at any depth.
func (m *Maker) cascadesFrom(reached collection.List) (cascades []wire.Cascade) {
	for i := 0; i < len(reached); i++ {
		for _, relation := range reached[i].Declaration.Spec.Relations {
			related := m.collections.Named(relation.Collection)
			if relation.Cascade && related != nil {
				cascades = append(cascades, wire.Cascade{From: reached[i].Name(), To: relation.Collection, Join: relation.Join})
				reached = withCollection(reached, related)
			}
		}
	}
	return cascades
}

// Request makes a request for a call of the page. It answers once the request is on disk and this
// tab has its notice, so that the app's next look at a live query is not from before it.
// That may take a hydration of the collections that it touches.
func (m *Maker) Request(callID uint64, request wire.Body, touched ...*collection.Collection) {
	link := m.env.Link
	var storeName, joinedWrite string
	call := m.env.Waits.New(func(err error) {
		m.env.Page.Emit(&page.Done{ID: callID, Store: storeName, JoinedWrite: joinedWrite, Error: fault.From(err)})
	})
	m.env.CallWhenDeclared(request, func(reply *wire.Reply, err error) {
		if err != nil {
			call.Settle(err)
			return
		}
		storeName, joinedWrite = reply.Store, reply.JoinedWrite
		isShown := m.queries.AreShowing(reply.Seq, touched)
		m.env.Waits.Until(func() bool {
			isLost := link.StoreName() != storeName
			hasReachedPage := link.Seq() >= reply.Seq && isShown()
			return isLost || hasReachedPage
		}, call.Settle)
	})
}

package oracle

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
)

// A cursor is the model source's: a version in one deploy's log.
type cursor struct{ Deploy, Version int }

func readCursor(text string) cursor {
	c := cursor{Deploy: -1}
	if text != "" {
		must(json.Unmarshal([]byte(text), &c))
	}
	return c
}

// A pageSource is one run of a correct source that an app might write. It does
// nothing until a step tells it to, so it can lag by any amount and stop anywhere.
type pageSource struct {
	tab             *tab
	collection, run string
	// at is where its last commit left it.
	at    cursor
	ready bool
	// batch is the open transaction that follows the log, if there is one.
	batch *batch
	// subsets holds the requests that it has yet to answer.
	subsets []*page.FetchSubset
	// begun numbers its transactions, and txs says which the runtime knows to be open.
	begun uint64
	txs   map[uint64]bool
}

type batch struct {
	source *pageSource
	tx     uint64
	// Once planned, the batch takes the source to a cursor, with rest still to send.
	planned bool
	to      cursor
	rest    []change
}

func (t *tab) hearAsSource(event page.Event) {
	switch e := event.(type) {
	case *page.StartSource:
		insist(t.sources[e.Collection] == nil, "T7", "%s starts a source beside one that was never stopped", t.name)
		s := &pageSource{tab: t, collection: e.Collection, run: e.Run, at: readCursor(e.Cursor), txs: map[uint64]bool{}}
		t.sources[e.Collection] = s
		if t.w.onDemand {
			s.send(&page.ServeSubsets{})
		}
	case *page.StopSource:
		t.watch.stopped(e.Run)
		t.receipts["source"] = string(e.Error.Code)
		delete(t.sources, e.Collection)
	case *page.FetchSubset:
		t.counts["subsets"]++
		t.unserved[e.Collection]++
		t.w.reach("a subset is asked for")
		s := t.sources[e.Collection]
		s.subsets = append(s.subsets, e)
	case *page.CancelQuestion:
		for _, s := range t.sources {
			s.subsets = slices.DeleteFunc(s.subsets, func(subset *page.FetchSubset) bool { return subset.ID == e.ID })
		}
	}
}

// address returns what names the run in its commands.
func (s *pageSource) address() page.Run { return page.Run{Collection: s.collection, Run: s.run} }

func (s *pageSource) send(c page.SourceCommand) {
	*c.AsRun() = s.address()
	s.tab.send(c)
}

func (s *pageSource) server() *server { return s.tab.w.servers[s.collection] }

func (s *pageSource) begin() *batch {
	s.begun++
	s.send(&page.Begin{Tx: s.begun})
	return &batch{source: s, tx: s.begun}
}

func (s *pageSource) open() *batch {
	if s.batch == nil {
		s.batch = s.begin()
	}
	return s.batch
}

// owed reports whether the source has anything to do to catch up.
func (s *pageSource) owed() bool {
	return s.batch != nil || !s.ready || s.at != cursor{s.server().deploy(), s.server().head()}
}

// plan decides what the batch will bring: a replacement after a deploy, or else up
// to so many server transactions.
func (b *batch) plan(transactions int) {
	if b.planned {
		return
	}
	s, server := b.source, b.source.server()
	b.planned, b.to = true, cursor{server.deploy(), server.head()}
	if s.at.Deploy == server.deploy() {
		if transactions != all {
			b.to.Version = min(b.to.Version, s.at.Version+transactions)
		}
		b.rest = slices.Concat(server.log[s.at.Version+1 : b.to.Version+1]...)
		for _, txid := range server.txids[s.at.Version+1 : b.to.Version+1] {
			if s.tab.w.writing {
				s.send(&page.AddTxid{Tx: b.tx, Txid: txid})
			}
		}
		return
	}
	// With no cursor, the store replaces by itself.
	if s.at.Deploy >= 0 {
		s.send(&page.Replace{Tx: b.tx})
	}
	if !s.tab.w.onDemand {
		b.rest = upserts(server.states[b.to.Version].list())
	}
}

func upserts(rows []row) (changes []change) {
	for _, r := range rows {
		changes = append(changes, change{"upsert", r})
	}
	return changes
}

func (b *batch) reserve() { b.source.send(&page.Reserve{Tx: b.tx}) }

func (b *batch) abandon() { b.source.send(&page.Abandon{Tx: b.tx}) }

func (b *batch) sendSome(count int) {
	for _, c := range b.rest[:count] {
		cells := page.RowChange{Tx: b.tx, Row: c.cells()}
		switch c.verb {
		case "upsert":
			b.source.send(&page.Upsert{RowChange: cells})
		case "update":
			b.source.send(&page.Update{RowChange: cells})
		default:
			b.source.send(&page.Delete{RowChange: cells})
		}
	}
	b.rest = b.rest[count:]
}

func (b *batch) commit(cursor string, done func(*page.Done)) {
	b.sendSome(len(b.rest))
	b.source.tab.call(&page.Commit{Run: b.source.address(), Tx: b.tx, Cursor: cursor}, done)
}

// deliver commits the batch. It does not wait for the answer, so commits overlap.
func (b *batch) deliver(transactions int) {
	s, w := b.source, b.source.tab.w
	b.plan(transactions)
	text, _ := json.Marshal(b.to)
	store := w.books.last.Store
	b.commit(string(text), func(e *page.Done) {
		stored := w.books.last.Store != store || w.books.reached[s.collection] >= b.to.Version || w.books.last.states[s.collection].Obsolete
		insist(e.Error.Code != "" || stored, "D2", "%s was told that version %d is committed, and it is not", s.tab.name, b.to.Version)
	})
	s.at = b.to
	if s.batch == b {
		s.batch = nil
	}
	if !s.ready {
		s.ready = true
		s.send(&page.Ready{})
	}
}

// answer commits the oldest subset as of the source's own place in the log, which
// keeps its rows and the log in order.
func (s *pageSource) answer(fails bool) {
	subset := s.subsets[0]
	s.subsets = s.subsets[1:]
	if fails {
		s.tab.send(&page.Answer{ID: subset.ID, Error: fault.Error{Code: fault.SourceFailed}})
		s.send(&page.HandlerThrew{Tx: s.begun - min(s.begun, 1)})
		return
	}
	if s.at.Deploy < 0 {
		s.open().deliver(all)
	}
	b := s.begin()
	b.rest = upserts(runSubset(subset.Query, s.server().states[s.at.Version]))
	b.commit("", func(e *page.Done) {
		if e.Error.Code == "" {
			s.tab.unserved[s.collection]--
			s.tab.send(&page.Answer{ID: subset.ID})
		}
	})
}

func (s *pageSource) baseline() {
	t := s.tab
	t.call(&page.Baseline{Run: s.address()}, func(e *page.Done) {
		if e.Error.Code != "" {
			return
		}
		got, seen := readRows(e.Rows, nil), false
		for _, views := range t.w.books.views {
			for _, v := range views {
				seen = seen || slices.Equal(got, v.rows[s.collection].list())
			}
		}
		insist(seen, "Q4", "%s was given a baseline that the store never held: %v", t.name, got)
		t.counts["baseline rows"] = len(got)
		t.gotRows()
	})
}

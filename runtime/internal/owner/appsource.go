package owner

import (
	"slices"

	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// An appSource stands in for a source that the app wrote, which runs in the page.
type appSource struct {
	env        *env.Env
	collection *collection.Collection
	confirmer  *confirmer

	run *source.Run
	// txs holds the open transactions by the page's numbers, which only grow.
	txs   map[uint64]*source.Tx
	ready bool
	// baselines holds the source's calls for its stored rows.
	baselines []*wait.Waiter
	// confirming is nil unless the run is on demand, and has had writes to confirm.
	confirming *appConfirmer
}

// Start implements [source.Source].
func (s *appSource) Start(run *source.Run) {
	s.run = run
	s.txs = map[uint64]*source.Tx{}
	run.Report(wire.Syncing, run.Status.Error.Err())
	s.env.Page.Emit(&page.StartSource{Collection: s.collection.Name(), Run: run.ID, Cursor: run.Stored.Cursor})
}

// Stop implements [source.Source].
func (s *appSource) Stop(reason error) {
	s.env.Page.Emit(&page.StopSource{Collection: s.collection.Name(), Run: s.run.ID, Error: fault.From(reason)})
	for _, baseline := range s.baselines {
		baseline.Settle(reason)
	}
	if s.confirming != nil {
		s.confirming.stop()
	}
}

// onCommand reports whether the command may have changed anything outside its transaction.
func (s *appSource) onCommand(command page.SourceCommand) (reachesTab bool) {
	switch c := command.(type) {
	case *page.Upsert:
		return s.addRow(table.Upsert, c.RowChange)
	case *page.Update:
		return s.addRow(table.Update, c.RowChange)
	case *page.Delete:
		return s.addRow(table.Delete, c.RowChange)
	case *page.Begin:
		s.txs[c.Tx] = s.run.Begin()
	case *page.Reserve:
		s.tx(c.Tx).Reserve()
	case *page.Replace:
		s.tx(c.Tx).Replace()
	case *page.AddTxid:
		s.tx(c.Tx).AddTxid(txid.ID(c.Txid).String())
	case *page.Abandon:
		s.tx(c.Tx).Abandon()
		delete(s.txs, c.Tx)
	case *page.Commit:
		s.commit(c)
	case *page.Baseline:
		s.readBaseline(c.ID)
	case *page.ServeSubsets:
		s.run.ServeSubsets(s.fetchSubset)
	case *page.Ready:
		s.markReady()
	case *page.Failed:
		s.run.Fail(c.Error)
	case *page.HandlerThrew:
		s.onHandlerThrew(c.Tx)
	case *page.Returned:
		s.onReturned()
	}
	return true
}

// tx returns the transaction of a number. One that the page has ended already is stood in for
// by an abandoned one, on which nothing has any effect.
func (s *appSource) tx(number uint64) *source.Tx {
	tx := s.txs[number]
	if tx == nil {
		tx = s.run.Begin()
		tx.Abandon()
	}
	return tx
}

// addRow stops the source at a row that does not fit, since to skip it would lose it. It reports whether the run has ended.
func (s *appSource) addRow(verb table.Verb, c page.RowChange) (hasEnded bool) {
	if tx := s.tx(c.Tx); tx.Open() {
		op, err := s.collection.Declaration.ParseOp(verb, c.Row)
		if err != nil {
			s.run.Fail(err)
			return true
		}
		tx.Add(op)
		s.run.Status.Received++
	}
	return s.run.EndReason() != nil
}

func (s *appSource) commit(c *page.Commit) {
	tx := s.tx(c.Tx)
	delete(s.txs, c.Tx)
	wasOpen := tx.Open()
	if wasOpen && c.Cursor != "" {
		s.run.Status.Position = fault.Excerpt(c.Cursor)
	}
	tx.Commit(c.Cursor, s.env.Page.Call(c.ID).Settle)
	if wasOpen && s.ready {
		s.run.ReportUpToDate()
	}
}

func (s *appSource) markReady() {
	run := s.run
	s.ready = true
	if run.FetchSubset != nil && run.ConfirmThrough != 0 {
		s.confirming = &appConfirmer{env: s.env, target: s.collection.Target, confirmer: s.confirmer, run: run, through: run.ConfirmThrough}
		run.ConfirmThrough = 0
		s.confirming.askStore()
	}
	run.MarkReady()
	run.Report(wire.Live, nil)
}

func (s *appSource) onReturned() {
	if s.run.FetchSubset == nil {
		s.run.Finish()
		return
	}
	// A source that is on demand lives on in its handler.
	s.markReady()
}

// readBaseline reads the rows that the source builds on, without the app's unsettled writes.
// Obsolete ones are not among them: its first commit will replace those.
func (s *appSource) readBaseline(id uint64) {
	c := s.collection
	var found page.List
	var atGate *hydration.Place
	call := s.env.Waits.New(func(err error) {
		atGate.Leave()
		s.env.Page.Done(id, found.Take(), err)
	})
	switch {
	case s.run.EndReason() != nil:
		call.Settle(s.run.EndReason())
		return
	case s.run.Reserved():
		call.Settle(fault.New(fault.TurnHeld, "the source of %s asked for its baseline while it holds the commit turn, and would wait for itself; ask before reserve()", c.Name()))
		return
	}
	s.baselines = slices.DeleteFunc(s.baselines, func(earlier *wait.Waiter) bool { return !earlier.Waiting() })
	s.baselines = append(s.baselines, call)
	atGate = c.Gate.Admit(func(pass hydration.Pass) {
		everything, _ := query.Parse(c.Declaration, query.Spec{})
		c.Read(pass, &wire.Read{ServerRowsOnly: true}, []query.Query{everything}, func(reading collection.Reading, err error) {
			if err == nil && call.Waiting() && !reading.State.Obsolete {
				for _, row := range reading.Pieces[0].Rows {
					found.AddRow(c.Declaration, row)
				}
			}
			call.Settle(err)
		})
	})
}

// fetchSubset implements [source.SubsetFetcher] with the app's handler.
func (s *appSource) fetchSubset(subset query.Query, done func(query.Query, error)) (cancel func()) {
	question := &page.FetchSubset{Collection: s.collection.Name(), Run: s.run.ID, Query: subset.Spec(s.collection.Declaration)}
	return s.env.Page.Ask(question, func(answer *page.Answer) { done(subset, answer.Error.Err()) })
}

// onHandlerThrew follows a throw from a subset handler, before which the page had
// begun so many transactions. Nothing says which of the later ones is the handler's
// and which the log's, so if any is open, the source starts again (T7).
func (s *appSource) onHandlerThrew(begunBefore uint64) {
	for number, tx := range s.txs {
		if number > begunBefore && tx.Open() {
			s.run.Interrupt(fault.New(fault.Aborted, "a subset handler of %s threw while a transaction was open; the source starts again", s.collection.Name()))
		}
	}
}

package electric

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A probe reads from Postgres the rows of accepted writes whose echo has not come. It is
// made after their acceptance, so it has their effect. They are confirmed if the store has
// the same rows, or else once the log has passed the probe (D7).
type probe struct {
	st      *stream
	through uint64
	// stored has the store's versions of the rows, as of the revision at.
	stored []table.Op
	at     wire.Revision
	q      query.Query
	sent   *compiled

	credentials credentials
	cancel      func()
	done        func(error)
}

// A confirmPoint says that the writes up to a number are in the log before an lsn.
type confirmPoint struct{ through, lsn uint64 }

func (s *Source) mainStream() *stream {
	if s.wholeLog != nil {
		return s.wholeLog
	}
	return s.subsets.log
}

// CanProbe reports whether this run is up to date. Until then it may have no log to
// name, and may not know the columns' types on the server.
func (s *Source) CanProbe() bool { return s.mainStream().live }

// Probe implements [source.Prober].
func (s *Source) Probe(unconfirmed wire.UnconfirmedWrites, at wire.Revision, done func(error)) {
	st, d := s.mainStream(), s.run.Declaration
	bases, err := unconfirmed.Rows.Ops(len(d.Columns))
	p := &probe{st: st, through: unconfirmed.Through, stored: bases, at: at, q: query.OfKeys(d, bases), done: done}
	p.sent = st.compile(p.q)
	if st.member != nil {
		// Its guard would let one shape skip changes that the others show.
		done(fault.New(fault.Unsupported, "a probe cannot speak for an atomic group"))
		return
	}
	if err != nil || p.sent.widened || st.subsetsLeak() {
		done(fault.New(fault.Unsupported, "a subset cannot name rows of %s by their key", d.Name))
		return
	}
	st.probe = p
	st.hurry()
	p.request()
}

func (p *probe) request() {
	st := p.st
	p.cancel = st.call(st.subsetRequest(p.sent, true), st.timeouts.forSubset(), func(r response) {
		if !r.Partial {
			p.onResponse(r)
		}
	}).stop
}

func (p *probe) end(err error) {
	if p != nil && p.st.probe == p {
		p.st.probe = nil
		p.cancel()
		p.done(err)
	}
}

func (p *probe) onResponse(r response) {
	st := p.st
	_, err := st.errorOf(r)
	mayRenew := p.credentials.note(err, st.settings)
	if mayRenew {
		p.request()
		return
	}
	// The stream will find out for itself that its log is gone.
	if r.logIsGone() || err == nil && r.isFromOtherLog(st.at.Handle) {
		p.end(nil)
		return
	}
	var found subset
	if err == nil {
		found, err = p.read(r.Body)
	}
	if err != nil {
		p.end(err)
		return
	}
	passed := confirmPoint{p.through, found.guard.LSN}
	lacking, surplus := p.compare(found)
	storeHasMoved := st.tx != nil || !st.run.IsAt(p.at)
	switch {
	case lacking && st.forSubsets != nil:
		// The log brings only what changed after it began.
		p.cancel = st.forSubsets.fetch(p.q, func(_ query.Query, err error) {
			if err == nil {
				st.confirmAfter(passed)
			}
			p.end(err)
		})
		return
	case lacking || surplus || storeHasMoved:
		st.confirmAfter(passed)
	case st.at.Tagged || found.guard.ManyReasons:
		// A guard would drop changes of tags with those of rows.
		st.confirmAfter(passed)
		err = fault.New(fault.Unsupported, "a probe cannot speak for a shape with a subquery")
	default:
		// The log may yet bring changes that cancel out, which would show once the writes are gone.
		keys := make([]keyHash, len(p.stored))
		for i, base := range p.stored {
			keys[i] = hashKey(st.run.Declaration, base.Row)
		}
		st.addGuard(found.guard, keys)
		st.confirm(p.through)
	}
	p.end(err)
}

// read tells a body that is no subset, as one that was cut, from rows that would come again
// however often the probe were made.
func (p *probe) read(body string) (subset, error) {
	st := p.st
	found, foreign, err := st.readSubset(body, p.q.Filter)
	if fault.Is(err, fault.Internal) {
		return found, st.badResponse("does not answer a subset with one")
	}
	if err != nil || foreign {
		return found, fault.New(fault.Unsupported, "a subset of %s does not bring the rows that were asked for", st.run.Declaration.Name)
	}
	return found, nil
}

// compare reports whether Postgres has a row that the store lacks in that version, and
// whether the store has one that Postgres does not.
func (p *probe) compare(found subset) (lacking, surplus bool) {
	d := p.st.run.Declaration
	stored := slices.DeleteFunc(slices.Clone(p.stored), func(op table.Op) bool { return op.Verb == table.Delete })
	sorting.By(stored, func(a, b table.Op) int { return d.CompareKeys(a.Row, b.Row) })
	_ = found.ops.Each(len(d.Columns), func(op table.Op) error {
		i, has := slices.BinarySearchFunc(stored, op.Row, func(base table.Op, row table.Row) int { return d.CompareKeys(base.Row, row) })
		lacking = lacking || !has || !slices.Equal(stored[i].Row, op.Row)
		return nil
	})
	return lacking, len(stored) > found.count
}

// confirmAfter confirms writes once the log has passed a point. An earlier point stays, or a
// busy log that lags would never reach one.
func (st *stream) confirmAfter(point confirmPoint) {
	if st.confirmPoint.through == 0 {
		st.confirmPoint = point
	}
	st.confirmIfPassed()
}

func (st *stream) confirmIfPassed() {
	if point := st.confirmPoint; point.through != 0 && st.lsn >= point.lsn && st.tx == nil {
		st.confirm(point.through)
	}
}

func (st *stream) confirm(through uint64) {
	if st.confirmPoint.through <= through {
		st.confirmPoint = confirmPoint{}
	}
	st.beginTx()
	st.tx.Claim(source.Claims{ConfirmThrough: through})
	st.commit()
}

// invalidateRows has the open transaction of a log of changes give up the stored rows. Whatever was
// about to confirm writes counted on those rows, and is given up too: the log will not bring
// them again, and only another probe can.
func (st *stream) invalidateRows() {
	st.probe.end(nil)
	st.confirmPoint = confirmPoint{}
	if st.isMain() {
		st.run.ConfirmThrough = 0
	}
	st.at.Invalidating = true
	st.forSubsets.needsSnapshot = true
	st.tx.Claim(source.Claims{Invalidate: true})
}

package electric

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wait"
)

// maxGetURL is where a subset moves from the URL to a POST. Servers and proxies
// begin to refuse URLs at a few times this.
const maxGetURL = 2000

// subsets fetches the rows that queries ask for, beside the log that keeps them current.
type subsets struct {
	*Source
	log     *stream
	fetches []*subsetFetch
	// recent holds the last transactions that the log brought.
	recent []txid.ID
	// notBefore is when the server will take subsets again, if it has said.
	notBefore time.Duration
	// newest is the highest lsn that anything shown may reflect.
	newest uint64
	// needsSnapshot is true from the start of a log until its first subset.
	needsSnapshot bool
}

// A subsetFetch is one subset, from the asking until its rows are committed.
type subsetFetch struct {
	q query.Query
	// sent is the last request's subset, which may be wider than q.
	sent  *compiled
	done  func(query.Query, error)
	call  *call
	pause *wait.Timer
	// suspectCasts names the types whose casts may have been why the server refused the subset.
	suspectCasts []string
	credentials  credentials
	// arrived is not nil while the response waits for the log to end a transaction.
	arrived *subset

	// What the log has brought since the request: the last transaction to change each key,
	// and whether there was anything that names no transaction.
	changed          map[keyHash]keyChange
	sawUnnamedChange bool
	// before holds the last transactions that the log had brought by then.
	before []txid.ID
}

// A keyChange is the last change that the log made to a key.
type keyChange struct {
	by txid.ID
	// unsure is true of a delete that follows another change in its transaction. Under a
	// deferrable key it may be of an older row, which the store has not been given.
	unsure bool
}

// A subset is a response to a fetch.
type subset struct {
	ops      table.Batch
	count    int
	snapshot txid.Snapshot
	// guard has the snapshot as text, and no keys yet.
	guard guard
}

// resume takes up what had to wait for the log to be between transactions.
func (s *subsets) resume() {
	if s.log.tx != nil || s.log.phase == stopped {
		return
	}
	if s.run.FetchSubset == nil {
		s.run.ServeSubsets(s.fetch)
	}
	for _, f := range slices.Clone(s.fetches) {
		if f.arrived != nil {
			s.commitSubset(f)
		}
	}
}

// fetch implements [source.SubsetFetcher].
func (s *subsets) fetch(q query.Query, done func(query.Query, error)) (cancel func()) {
	f := &subsetFetch{q: q, done: done, changed: map[keyHash]keyChange{}}
	s.fetches = append(s.fetches, f)
	s.request(f)
	return func() { s.drop(f) }
}

func (s *subsets) drop(f *subsetFetch) {
	f.call.stop()
	f.pause.Stop()
	f.arrived = nil
	s.fetches = slices.DeleteFunc(s.fetches, func(other *subsetFetch) bool { return other == f })
}

func (s *subsets) finish(f *subsetFetch, err error) {
	s.drop(f)
	f.done(f.sent.query, err)
	if len(s.fetches) == 0 {
		s.endHeadStart()
	}
}

func (s *subsets) request(f *subsetFetch) {
	if early := s.notBefore - s.run.Clock.Now(); early > 0 {
		f.pause = s.run.Clock.After(early, func() { s.request(f) })
		return
	}
	f.arrived = nil
	clear(f.changed)
	f.sawUnnamedChange = false
	f.before = slices.Clone(s.recent)
	f.sent = s.log.compile(f.q, f.suspectCasts...)
	f.call = s.call(s.log.subsetRequest(f.sent, false), s.log.timeouts.forSubset(), func(r response) {
		if !r.Partial {
			s.onResponse(f, r)
		}
	})
}

func (st *stream) subsetRequest(c *compiled, uncached bool) source.Request {
	params := st.params(st.at)
	c.addTo(params)
	if url := st.url(params, uncached); len(url) <= maxGetURL {
		return source.Request{URL: url}
	}
	return source.Request{URL: st.url(st.params(st.at), false), Body: c.body()}
}

// onResponse takes a subset's response. Its offset is never adopted: the entries that it
// skips are not in the body. A failure goes to the query, whose tab asks again.
func (s *subsets) onResponse(f *subsetFetch, r response) {
	_, err := s.errorOf(r)
	mayRenew := f.credentials.note(err, s.settings)
	switch {
	case r.logIsGone() || err == nil && r.isFromOtherLog(s.log.at.Handle):
		s.log.refetch(r.expired(s.log.at.Handle))
		return
	case mayRenew:
		s.request(f)
		return
	case r.Status == 400 && len(f.sent.casts) > 0:
		s.giveUpCasts(f, r.Body)
		s.request(f)
		return
	case err != nil:
		now := s.run.Clock.Now()
		s.notBefore = max(s.notBefore, now+retryAfter(r.Header["retry-after"], now))
		s.finish(f, err)
		return
	}
	found, foreign, err := s.readSubset(r.Body, f.q.Filter)
	switch {
	case err != nil:
		_, err = s.unreadable(err)
		s.finish(f, err)
	case foreign && f.sent.Limit > 0 && found.count >= f.sent.Limit:
		// The server's filter let in rows that ours does not, and they took the places of
		// rows that we want. A short page would be mistaken for the last.
		f.q.Limit = query.NoLimit
		s.request(f)
	default:
		f.arrived = &found
		s.resume()
	}
}

// giveUpCasts takes in the refusal of a subset that casts. One that names no type may have
// another cause, so only this fetch does without its casts.
func (s *subsets) giveUpCasts(f *subsetFetch, refusal string) {
	name, found := f.sent.refusedCast(refusal)
	if found {
		s.log.at.NotEnums = append(s.log.at.NotEnums, name)
	} else {
		f.suspectCasts = append(f.suspectCasts, f.sent.casts...)
	}
}

// readSubset reads a subset's body, and reports whether any row fails the filter.
func (s *Source) readSubset(body string, filter query.Filter) (found subset, foreign bool, err error) {
	r := s.newReader(body)
	var m, metadata message
	keys := keySet{}
	for field := range r.Fields() {
		switch field {
		case "metadata":
			r.readHeaders(&metadata)
		case "data":
			for range r.Elements() {
				r.next(&m)
				op, isChange := r.change(&m, true)
				if !isChange || op.Verb != table.Upsert || r.invalid != nil {
					continue
				}
				if !m.tags.Empty() {
					op.Note = note(m.tags)
				}
				found.guard.ManyReasons = found.guard.ManyReasons || len(m.tags.Tags) > 1
				if s.keyMayRepeat {
					r.refuse(keys.add(r.d, op.Row))
				}
				found.ops = found.ops.Append(op)
				found.count++
				foreign = foreign || !filter.Match(r.d, op.Row)
			}
		default:
			r.Skip()
		}
	}
	found.guard.Snapshot = metadata.snapshot()
	found.guard.LSN, err = strconv.ParseUint(metadata.lsn, 10, 64)
	var ok bool
	found.snapshot, ok = txid.ParseSnapshot(found.guard.Snapshot)
	if r.End() == nil && (!ok || err != nil) {
		r.Fail(errors.New("a subset lacks its snapshot"))
	}
	return found, foreign, r.end()
}

// A keySet holds the keys of a subset's rows.
type keySet map[string]bool

// add returns an error if the set has the row's key already.
func (keys keySet) add(d *table.Declaration, row table.Row) error {
	key := string(encodeKey(d, row))
	if keys[key] {
		return d.RepeatedKey(row)
	}
	keys[key] = true
	return nil
}

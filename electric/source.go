// Package electric is Electric's HTTP shape protocol as a source. It owns the
// requests, the reading of responses, the choice of where to commit, and the order
// between subsets and the log. It does no I/O: its [source.Host] fetches for it.
//
// https://electric-sql.com/docs/api/http
package electric

import (
	"cmp"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/source"
)

// A Source syncs one shape, in one [Mode].
type Source struct {
	settings Settings
	host     source.Host
	run      *source.Run
	// columns is in the order of the declaration's.
	columns []column
	// schema is the last electric-schema that was found to fit.
	schema string
	// keyMayRepeat is true if the table has no primary key, and the declared key is not all of its columns.
	keyMayRepeat bool

	// wholeLog is nil on demand, and subsets is nil once the source is eager.
	wholeLog *stream
	subsets  *subsets
	// headStart is true until a progressive load's first subsets have ended.
	headStart bool
}

// New returns the source for a run.
func New(settings Settings, host source.Host) *Source { return &Source{settings: settings, host: host} }

// The source has every optional ability.
var (
	_ source.Waker  = (*Source)(nil)
	_ source.Prober = (*Source)(nil)
	_ source.Poller = (*Source)(nil)
)

// Start implements [source.Source].
func (s *Source) Start(run *source.Run) {
	s.run = run
	for _, c := range run.Declaration.Columns {
		s.columns = append(s.columns, column{name: cmp.Or(s.settings.Names[c.Name], c.Name), declared: c.Type})
	}
	if run.Partition != nil {
		s.narrowToPartition()
	}
	var delay time.Duration
	s.headStart = s.settings.Mode == Progressive && !run.Stored.Whole
	if s.headStart {
		delay = run.Limits.HeadStart
	}
	if s.settings.Mode != OnDemand {
		s.wholeLog = &stream{Source: s}
		if s.host.Group != nil {
			s.wholeLog.joinGroup(s.host.Group)
		}
		s.wholeLog.start(delay)
	}
	if s.wholeLog == nil || s.headStart {
		s.subsets = &subsets{Source: s}
		s.subsets.log = &stream{Source: s, forSubsets: s.subsets, hasStoredLSN: run.Stored.LSN > 0}
		s.subsets.log.start(0)
	}
}

// endHeadStart lets a progressive load begin, since no subset is left to wait for.
func (s *Source) endHeadStart() {
	if s.headStart {
		s.headStart = false
		s.wholeLog.wake()
	}
}

// Stop implements [source.Source].
func (s *Source) Stop(error) {
	if s.wholeLog != nil {
		s.wholeLog.stop()
	}
	s.stopSubsets()
}

func (s *Source) stopSubsets() {
	stopping := s.subsets
	if stopping == nil {
		return
	}
	s.subsets = nil
	s.run.StopSubsets()
	stopping.log.stop()
	stopping.log.abandon()
}

// Wake implements [source.Waker].
func (s *Source) Wake() {
	for _, st := range s.streams() {
		st.wake()
	}
}

// streams returns the one or two logs that the source follows.
func (s *Source) streams() []*stream {
	var streams []*stream
	if s.wholeLog != nil {
		streams = append(streams, s.wholeLog)
	}
	if s.subsets != nil {
		streams = append(streams, s.subsets.log)
	}
	return streams
}

func (s *Source) anyStream(matches func(*stream) bool) bool {
	return slices.ContainsFunc(s.streams(), matches)
}

package electric

import "github.com/tabstep/tabstep/internal/wire"

// The run acts on a failed commit, so the source has nothing to do about one.
func ignore(error) {}

// advance takes in a chunk that ends at offset.
//
// A replacement is staged, since its snapshot may be days old, and is published only
// on an up-to-date that no cache served. Anything else is committed where a server
// transaction ends, so readers see only whole ones (Q4).
func (s *Source) advance(log chunk, handle, offset string) {
	moved, fresh := offset != s.at.Offset, s.uncached
	replacing := s.tx != nil && s.tx.Replacing()
	s.at.Handle, s.failures, s.uncached = handle, 0, false

	for i, part := range log.parts {
		s.open()
		s.tx.AddBatch(part.ops, part.count)
		s.at.Received += int64(part.count)
		last := i == len(log.parts)-1
		if replacing || part.end == "" || last && log.upToDate {
			continue
		}
		if s.at.Offset = part.end; last {
			s.at.Offset = offset
		}
		// Small transactions that follow one another share a commit.
		if last || s.tx.Full() || s.tx.Staged() || log.parts[i+1].end == "" {
			s.commit()
		}
	}
	s.at.Offset = offset
	s.showProgress()

	s.live = log.upToDate && (fresh || !replacing)
	if !s.live {
		if s.uncached = log.upToDate; s.tx != nil && moved && (replacing || s.tx.Staged()) {
			s.tx.Checkpoint(s.at.cursor())
		}
		s.run.Report(wire.Syncing, nil)
		return
	}
	if moved || s.tx != nil {
		s.open()
		s.commit()
	}
	s.expiries = 0
	s.run.Report(wire.Live, nil)
	s.run.InStep()
}

func (s *Source) open() {
	if s.tx == nil {
		s.tx = s.run.Begin()
	}
}

// commit always leaves the collection whole: a published cursor exists only after a
// replacement has been.
func (s *Source) commit() {
	s.tx.CommitLoaded(s.at.cursor(), ignore)
	s.tx = nil
}

package disk

// extentSize is the unit in which temporary files share the scratch file.
const extentSize = 1 << 20

// scratch keeps SQLite's temporary files in one handle, so that sorting a large
// table does not need memory in proportion.
type scratch struct {
	handle Handle
	// used counts the extents given out since the file was last empty. free lists
	// those that came back.
	used int64
	free []int64
	// setAside is the size that the file keeps when it is empty.
	setAside int64
}

// A temporary is a [Handle] made of extents of the scratch file. Its first is in memory,
// since most are the journal of one statement, and far shorter than that.
type temporary struct {
	scratch *scratch
	first   Memory
	extents []int64
	size    int64
}

func (s *scratch) open() *temporary { return &temporary{scratch: s} }

func (s *scratch) take() int64 {
	if last := len(s.free) - 1; last >= 0 {
		extent := s.free[last]
		s.free = s.free[:last]
		return extent
	}
	s.used++
	return s.used - 1
}

// each calls do for every part of p that lies in one extent.
func (t *temporary) each(p []byte, at int64, do func(Handle, []byte, int64) (int, error)) (done int, err error) {
	for done < len(p) {
		for int64(len(t.extents)) < at/extentSize {
			t.extents = append(t.extents, t.scratch.take())
		}
		part := p[done:min(len(p), done+int(extentSize-at%extentSize))]
		handle, within := Handle(&t.first), at
		if at >= extentSize {
			handle, within = t.scratch.handle, t.extents[at/extentSize-1]*extentSize+at%extentSize
		}
		if n, err := do(handle, part, within); err != nil || n != len(part) {
			return done, err
		}
		done, at = done+len(part), at+int64(len(part))
	}
	return done, nil
}

func (t *temporary) Read(p []byte, at int64) (int, error) {
	return t.each(p[:max(0, min(int64(len(p)), t.size-at))], at, Handle.Read)
}

func (t *temporary) Write(p []byte, at int64) (int, error) {
	n, err := t.each(p, at, Handle.Write)
	t.size = max(t.size, at+int64(n))
	return n, err
}

func (t *temporary) Size() (int64, error) { return t.size, nil }
func (t *temporary) Flush() error         { return nil }

func (t *temporary) Truncate(size int64) error {
	t.size = min(t.size, size)
	return nil
}

// A temporaryFile gives its space back when it closes.
type temporaryFile struct{ file }

func (f temporaryFile) Close() error {
	t := f.handle.(*temporary)
	s := t.scratch
	s.free = append(s.free, t.extents...)
	if s.used == 0 || int64(len(s.free)) < s.used {
		return nil
	}
	s.used, s.free = 0, nil
	size, err := s.handle.Size()
	if err != nil {
		return err
	}
	// The room that is set aside must not keep rows, which may be evicted later.
	if err := s.handle.Truncate(0); err != nil {
		return err
	}
	s.growTo(min(s.setAside, size))
	return nil
}

// growTo sizes a scratch file that holds nothing. If the quota lacks the room, it takes about as much as there is.
func (s *scratch) growTo(bytes int64) {
	const tries = 8
	for share := int64(tries); share > 0; share-- {
		if s.handle.Truncate(bytes*share/tries) == nil {
			return
		}
	}
}

package disk

import "errors"

var errFrozen = errors.New("the file is only being read")

// Frozen is a [Handle] that never changes its file, and reads Head in place of its start.
type Frozen struct {
	File Handle
	Head []byte
}

// Read implements [Handle].
func (f Frozen) Read(p []byte, at int64) (int, error) {
	n, err := f.File.Read(p, at)
	return max(n, copy(p, f.Head[min(at, int64(len(f.Head))):])), err
}

// Size implements [Handle].
func (f Frozen) Size() (int64, error) {
	size, err := f.File.Size()
	return max(size, int64(len(f.Head))), err
}

// Write implements [Handle].
func (Frozen) Write([]byte, int64) (int, error) { return 0, errFrozen }

// Truncate implements [Handle].
func (Frozen) Truncate(int64) error { return errFrozen }

// Flush implements [Handle].
func (Frozen) Flush() error { return nil }

package disk

// Memory is a [Handle] that keeps its file in memory.
type Memory struct{ Data []byte }

// Read implements [Handle].
func (m *Memory) Read(p []byte, at int64) (int, error) {
	return copy(p, m.Data[min(at, int64(len(m.Data))):]), nil
}

// Write implements [Handle].
func (m *Memory) Write(p []byte, at int64) (int, error) {
	m.grow(at + int64(len(p)))
	return copy(m.Data[at:], p), nil
}

// Size implements [Handle].
func (m *Memory) Size() (int64, error) { return int64(len(m.Data)), nil }

// Truncate implements [Handle].
func (m *Memory) Truncate(size int64) error {
	m.grow(size)
	m.Data = m.Data[:size]
	return nil
}

// Flush implements [Handle].
func (*Memory) Flush() error { return nil }

func (m *Memory) grow(size int64) {
	m.Data = append(m.Data, make([]byte, max(0, size-int64(len(m.Data))))...)
}

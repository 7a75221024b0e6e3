package oracle

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tabstep/tabstep/internal/store/disk"
)

var errDisk = errors.New("the simulated disk failed")

// A simDisk outlives leaders. It can be full, and can go wrong at any write or flush.
type simDisk struct {
	// files are the database, its WAL and the scratch file.
	files [3]simFile
	// While the disk is full, its files can together take no more than the quota.
	full  bool
	quota int
	// mishap strikes the operation after so many more: "error" fails it, and "kill" and
	// "power" stop the leader or the whole machine in the middle of it.
	mishap    string
	countdown int
	// atFlush makes the mishap wait for a flush.
	atFlush bool
	// operations counts writes, truncations and flushes.
	operations int
}

// buffers lends the files their memory. Growing it anew took a fifth of a history's time.
var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, 5<<20)) }}

func newDisk() *simDisk {
	d := &simDisk{}
	d.eachBuffer(func(data *[]byte) { *data = *buffers.Get().(*[]byte) })
	return d
}

func (d *simDisk) discard() {
	d.eachBuffer(func(data *[]byte) {
		buffers.Put(new((*data)[:0]))
		*data = nil
	})
}

func (d *simDisk) eachBuffer(do func(*[]byte)) {
	for i := range d.files {
		do(&d.files[i].shown.Data)
		do(&d.files[i].durable.Data)
	}
}

// fill makes the quota what the files take now.
func (d *simDisk) fill() { d.full, d.quota = true, d.usedBytes() }

func (d *simDisk) usedBytes() (used int) {
	for i := range d.files {
		used += len(d.files[i].shown.Data)
	}
	return used
}

// A simFile is what the system shows, and what would be left if the power failed.
type simFile struct {
	shown, durable disk.Memory
	unflushed      []func(*disk.Memory)
}

func (f *simFile) change(do func(*disk.Memory)) {
	do(&f.shown)
	f.unflushed = append(f.unflushed, do)
}

// losePower keeps some of what was not flushed, and loses the rest.
func (d *simDisk) losePower(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range d.files {
		f := &d.files[i]
		keepInTen := []int{0, 0, 5, 9, 10}[random.IntN(5)]
		for _, do := range f.unflushed {
			if random.IntN(10) < keepInTen {
				do(&f.durable)
			}
		}
		f.shown.Data, f.unflushed = append(f.shown.Data[:0], f.durable.Data...), nil
	}
}

// A mount is one leader's handles on the disk. Once stopped, they do nothing.
type mount struct {
	disk *simDisk
	// stopped names the mishap that ended the leader.
	stopped string
}

func (m *mount) open() *disk.Disk {
	return disk.New(simHandle{m, &m.disk.files[0]}, simHandle{m, &m.disk.files[1]}, simHandle{m, &m.disk.files[2]})
}

// struck counts an operation, and reports whether the mishap strikes it.
func (m *mount) struck(flush bool) bool {
	d := m.disk
	d.operations++
	d.countdown--
	if d.mishap == "" || d.countdown >= 0 || d.atFlush && !flush {
		return false
	}
	if d.mishap != "error" {
		m.stopped = d.mishap
	}
	d.mishap = ""
	return true
}

type simHandle struct {
	*mount
	file *simFile
}

func (h simHandle) Read(p []byte, at int64) (int, error) { return h.file.shown.Read(p, at) }
func (h simHandle) Size() (int64, error)                 { return h.file.shown.Size() }

// exceedsQuota reports whether the file cannot grow to a size.
func (h simHandle) exceedsQuota(size int64) bool {
	growth := int(size) - len(h.file.shown.Data)
	return h.disk.full && growth > 0 && h.disk.usedBytes()+growth > h.disk.quota
}

func (h simHandle) Write(p []byte, at int64) (int, error) {
	if h.stopped != "" {
		return 0, errDisk
	}
	write := func(n int) {
		// The store joins a commit's pages into one write, but the power can fail for each of them.
		next := at
		for piece := range slices.Chunk(slices.Clone(p[:n]), 16<<10) {
			start := next
			h.file.change(func(m *disk.Memory) { _, _ = m.Write(piece, start) })
			next += int64(len(piece))
		}
	}
	switch {
	case h.struck(false):
		if h.stopped != "" {
			write(len(p) / 2)
		}
		return 0, errDisk
	case h.exceedsQuota(at + int64(len(p))):
		// A browser at its quota throws, or writes less, or returns nonsense.
		switch h.disk.operations % 3 {
		case 0:
			return 0, disk.ErrFull
		case 1:
			write(len(p) / 2)
			return len(p) / 2, nil
		}
		return 1<<32 - 8, nil
	}
	write(len(p))
	return len(p), nil
}

func (h simHandle) Truncate(size int64) error {
	if h.stopped != "" || h.struck(false) {
		return errDisk
	}
	if h.exceedsQuota(size) {
		return disk.ErrFull
	}
	h.file.change(func(m *disk.Memory) { _ = m.Truncate(size) })
	return nil
}

func (h simHandle) Flush() error {
	if h.stopped != "" || h.struck(true) {
		return errDisk
	}
	for _, do := range h.file.unflushed {
		do(&h.file.durable)
	}
	h.file.unflushed = nil
	return nil
}

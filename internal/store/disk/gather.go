package disk

import "github.com/ncruces/go-sqlite3/vfs"

// gatherBytes bounds one write.
const gatherBytes = 512 << 10

// A gatherer joins writes that follow one another. SQLite makes two for each page of a
// commit, and in a browser the calls cost more than the bytes. It is for the WAL alone:
// no commit counts before its flush, so that is soon enough to learn that a write failed.
type gatherer struct {
	file
	// held belongs at the offset at.
	held []byte
	at   int64
}

func (g *gatherer) end() int64 { return g.at + int64(len(g.held)) }

// drain forgets what it held even if it fails, as SQLite then does.
func (g *gatherer) drain() (err error) {
	if len(g.held) > 0 {
		_, err = g.file.WriteAt(g.held, g.at)
		g.held = g.held[:0]
	}
	return err
}

func (g *gatherer) WriteAt(p []byte, at int64) (int, error) {
	if at != g.end() || len(g.held)+len(p) > gatherBytes {
		if err := g.drain(); err != nil {
			return 0, err
		}
		g.at = at
	}
	g.held = append(g.held, p...)
	return len(p), nil
}

func (g *gatherer) ReadAt(p []byte, at int64) (int, error) {
	if at < g.end() && at+int64(len(p)) > g.at {
		if err := g.drain(); err != nil {
			return 0, err
		}
	}
	return g.file.ReadAt(p, at)
}

func (g *gatherer) Size() (int64, error) {
	size, err := g.file.Size()
	if len(g.held) > 0 {
		size = max(size, g.end())
	}
	return size, err
}

func (g *gatherer) Truncate(size int64) error {
	g.held = g.held[:min(int64(len(g.held)), max(0, size-g.at))]
	return g.file.Truncate(size)
}

func (g *gatherer) Sync(flags vfs.SyncFlag) error {
	if err := g.drain(); err != nil {
		return err
	}
	return g.file.Sync(flags)
}

// RolledBack forgets the pages that a failed transaction has spilled and that are not written
// yet. Near the quota, they would take the room of a next commit that fits.
func (d *Disk) RolledBack() { d.wal.held = d.wal.held[:0] }

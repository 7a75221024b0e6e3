// Package disk is the SQLite VFS that the store runs on. It owns the mapping from
// SQLite's files to three handles that are opened beforehand, because OPFS can only
// open a file asynchronously. It never opens or locks a file itself.
package disk

import (
	"errors"
	"io"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// ErrFull is what a [Handle] returns when the quota is used up.
var ErrFull = errors.New("the storage quota is used up")

// A Handle is exclusive access to one file. It is the seam to I/O, and follows
// https://fs.spec.whatwg.org/#api-filesystemsyncaccesshandle
type Handle interface {
	// Read returns fewer bytes than asked for only at the end of the file.
	Read(p []byte, at int64) (int, error)
	// Write may report any count, with or without an error.
	Write(p []byte, at int64) (int, error)
	Size() (int64, error)
	Truncate(size int64) error
	Flush() error
}

// A Disk holds one database. It implements [vfs.VFS].
type Disk struct {
	database scrubber
	wal      gatherer
	scratch  scratch
	// unsure is set by a failed flush. What the disk holds is unknown from then on.
	unsure bool
}

// New returns a disk on the given handles. What scratch holds is of no value.
func New(database, wal, scratch Handle) *Disk {
	d := &Disk{}
	d.database.file, d.wal.file = file{d, database}, file{d, wal}
	d.scratch.handle = scratch
	return d
}

// Unsure reports whether a flush has failed, after which a commit that SQLite
// calls failed may yet be found in the file.
func (d *Disk) Unsure() bool { return d.unsure }

// Blank reports whether the files are known to be too short to hold a database.
func (d *Disk) Blank(pageSize int64) bool {
	size, err := d.database.Size()
	walSize, walErr := d.wal.Size()
	return err == nil && walErr == nil && (size < pageSize || size == pageSize && walSize == 0)
}

// HasRoom reports whether the quota leaves so many more bytes. Only trying tells that for sure.
func (d *Disk) HasRoom(bytes int64) bool {
	size, err := d.scratch.handle.Size()
	if err != nil {
		return false
	}
	grown := d.scratch.handle.Truncate(size + bytes)
	return errors.Join(grown, d.scratch.handle.Truncate(size)) == nil
}

// SetAside keeps so many bytes of the quota from other uses, as far as it has them, in place of any that were kept
// before. No temporary file may be open.
func (d *Disk) SetAside(bytes int64) {
	d.scratch.setAside = bytes
	d.scratch.growTo(bytes)
}

// Prepare makes the files safe to open.
//
// A former leader may have ended between a write and its flush. Its commit is
// about to be shown and answered, so it is flushed first. And a database is
// created without a journal, so a crash then can leave one torn page, which is
// discarded: a file of a single page holds no table.
func (d *Disk) Prepare(pageSize int64) error {
	size, err := d.database.Size()
	if err != nil {
		return err
	}
	walSize, err := d.wal.Size()
	switch {
	case err != nil:
		return err
	case walSize > 0:
		return d.wal.Sync(0)
	case size > 0 && size <= pageSize:
		return d.database.Truncate(0)
	}
	return nil
}

// Open implements [vfs.VFS].
func (d *Disk) Open(_ string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	switch {
	case flags&vfs.OPEN_MAIN_DB != 0:
		return &d.database, flags, nil
	case flags&vfs.OPEN_WAL != 0:
		return &d.wal, flags, nil
	}
	return temporaryFile{file{d, d.scratch.open()}}, flags, nil
}

// Delete implements [vfs.VFS]. An empty file stands for a missing one.
func (d *Disk) Delete(name string, _ bool) error {
	if isWAL(name) {
		return d.wal.Truncate(0)
	}
	return nil
}

// Access implements [vfs.VFS].
func (d *Disk) Access(name string, _ vfs.AccessFlag) (bool, error) {
	if !isWAL(name) {
		return false, nil
	}
	size, err := d.wal.Size()
	return size > 0, err
}

// FullPathname implements [vfs.VFS].
func (*Disk) FullPathname(name string) (string, error) { return name, nil }

func isWAL(name string) bool { return strings.HasSuffix(name, "-wal") }

// A file is a handle as SQLite wants it. The handle is exclusive, so locks are moot.
type file struct {
	disk   *Disk
	handle Handle
}

func (f file) ReadAt(p []byte, at int64) (int, error) {
	n, err := f.handle.Read(p, at)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt takes any count but the one asked for as a full disk: at the quota,
// Chromium returns a short or absurd count without throwing.
func (f file) WriteAt(p []byte, at int64) (int, error) {
	n, err := f.handle.Write(p, at)
	if err == nil && n != len(p) {
		err = ErrFull
	}
	if err != nil {
		return 0, coded(err)
	}
	return n, nil
}

func (f file) Truncate(size int64) error { return coded(f.handle.Truncate(size)) }
func (f file) Size() (int64, error)      { return f.handle.Size() }

func (f file) Sync(vfs.SyncFlag) error {
	err := f.handle.Flush()
	f.disk.unsure = f.disk.unsure || err != nil
	return err
}

func (file) Close() error                     { return nil }
func (file) Lock(vfs.LockLevel) error         { return nil }
func (file) Unlock(vfs.LockLevel) error       { return nil }
func (file) CheckReservedLock() (bool, error) { return false, nil }
func (file) SectorSize() int                  { return 4096 }

func (file) DeviceCharacteristics() vfs.DeviceCharacteristic {
	return vfs.IOCAP_POWERSAFE_OVERWRITE
}

func coded(err error) error {
	if errors.Is(err, ErrFull) {
		return sqlite3.FULL
	}
	return err
}

// Package salvage fills a new file with what exists nowhere else: the outbox and the local
// collections of a damaged one. Synced rows are fetched again.
package salvage

import (
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
)

// lostLabel comes before the losses in the report, where the next salvage finds them again.
const lostLabel = "Lost: "

// unknown stands for a count that the damaged file no longer has.
const unknown = -1

type salvage struct {
	change *change.Change
	old    damagedFile
	// savedWrites and savedRows count the unsent writes and local rows that were saved, and lost names what was not.
	savedWrites, savedRows int
	lost                   []string
	// recordedWrites is how many unsent writes the damaged file says that it had.
	recordedWrites int
}

// Run copies what it can of the remains into the new file of a change, and leaves a report in
// the change's Info. soundPage is the first page of any new file, or nil if none could be made.
func Run(ch *change.Change, remains *Remains, soundPage []byte) error {
	s := &salvage{change: ch, old: remains.open(soundPage), recordedWrites: unknown}
	defer s.old.close()
	s.copyInfo()
	if err := s.copyCollections(); err != nil {
		return err
	}
	if err := s.copyWrites(); err != nil {
		return err
	}
	ids, _ := s.old.rescue("tabstep_written", "rowid", 2)
	for _, row := range ids {
		if err := ch.DB.Run("insert into tabstep_written values (?, ?)", row...); err != nil {
			return err
		}
	}
	ch.Info.Loss = fault.Error{Code: fault.StorageDamaged, Message: s.report()}
	return ch.AnnounceEdits()
}

func (s *salvage) report() string {
	outcome := "Nothing was lost"
	if len(s.lost) > 0 {
		outcome = lostLabel + strings.Join(s.lost, "; ")
	}
	const message = "the database file was damaged, and is kept beside a new one; synced rows are being fetched again. Saved: %d unsent writes and %d local rows. %s"
	return fmt.Sprintf(message, s.savedWrites, s.savedRows, outcome)
}

func (s *salvage) copyInfo() {
	if s.old.db == nil {
		return
	}
	found, _ := s.old.db.Rows("select version, loss from tabstep_store")
	if len(found) != 1 {
		return
	}
	s.change.Info.Version = found[0][0].Int
	// The app has yet to take note of what was lost the last time.
	if _, earlier, hadLoss := strings.Cut(found[0][1].Bytes, lostLabel); hadLoss {
		s.lost = append(s.lost, "at an earlier damage, "+earlier)
	}
}

func (s *salvage) copyCollections() error {
	found, isAll := s.old.rescue("tabstep_collections", "rowid", 3)
	if !isAll {
		s.lost = append(s.lost, "declarations, and with them perhaps whole local collections")
	}
	for _, row := range found {
		old, err := s.change.Catalog.Decode(row)
		switch {
		case err != nil:
			s.lost = append(s.lost, "the collection "+fault.Excerpt(row[0].Bytes))
		case old.Declaration == outbox.Declaration:
			s.recordedWrites = old.Counts.Pending
		default:
			if err := s.copyCollection(old); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *salvage) copyCollection(old *catalog.Collection) error {
	d := old.Declaration
	c := s.change.Catalog.NewCollection(d, old.Spec, old.AppVersion)
	c.KeyRefs = old.KeyRefs
	if err := s.change.Add(c); err != nil || !d.Spec.Local {
		return err
	}
	w, err := s.change.UnlistedWriter(c.Table())
	if err != nil {
		return err
	}
	found, isAll := s.old.rescue(d.Name, d.RowID(), len(d.Columns))
	for _, row := range found {
		op := table.Op{Verb: table.Upsert, Row: row}
		if d.Check(op) != nil {
			isAll = false
			continue
		}
		if err := w.Rows.Put(op); err != nil {
			return err
		}
		if d == outbox.KeysDeclaration {
			// The numbers of later writes must be higher than that of a key's, which may have left the outbox.
			s.change.SeqBefore = max(s.change.SeqBefore, outbox.ReadKey(row).Write)
		} else {
			s.savedRows++
		}
	}
	if !isAll {
		s.lost = append(s.lost, "rows of "+d.Name)
	}
	return nil
}

func (s *salvage) copyWrites() error {
	found, isAll := s.old.rescue(outbox.Name, "rowid", len(outbox.Declaration.Columns))
	var numbers []table.Value
	isCopied := map[table.Value]bool{}
	for _, row := range found {
		entry := outbox.Read(row)
		if entry.State == outbox.Pending {
			s.savedWrites++
		}
		// The numbers of later writes must be higher.
		s.change.SeqBefore = max(s.change.SeqBefore, entry.N)
		numbers = append(numbers, sqlite.Uint(entry.N))
		isCopied[sqlite.Uint(entry.N)] = true
		if err := writes.OutboxOf(s.change).Add(entry); err != nil {
			return err
		}
	}
	switch {
	case s.recordedWrites > s.savedWrites:
		s.lost = append(s.lost, fmt.Sprint(s.recordedWrites-s.savedWrites, " unsent writes"))
	case !isAll && s.recordedWrites == unknown:
		s.lost = append(s.lost, "any other unsent writes")
	case !isAll:
		s.lost = append(s.lost, "the record of writes that the server has accepted or rejected")
	}

	// A write whose ops are lost is still uploaded, and shows once the server sends it back.
	ops, _ := s.old.rescue("tabstep_ops", "rowid", 6)
	for _, row := range ops {
		write, collection, slot, inserts, op := row[1], row[2].Bytes, row[3], row[4], row[5]
		if !isCopied[write] || slot == overlay.NoSlot {
			continue
		}
		if err := s.copyOp(uint64(write.Int), collection, op, inserts == table.NullValue); err != nil {
			return err
		}
	}
	if err := writes.FailKeysOfLostWrites(s.change); err != nil {
		return err
	}
	return writes.OutboxOf(s.change).RemoveConfirmed(numbers...)
}

// copyOp puts one op of a write on the new table, unless the op or its collection is lost.
func (s *salvage) copyOp(write uint64, collection string, stored table.Value, isCascade bool) error {
	edit, err := s.change.Editor(collection)
	if fault.Is(err, fault.Outdated) {
		return nil
	}
	if err != nil {
		return err
	}
	d := edit.Collection.Declaration
	op, unreadable := overlay.DecodeWriteOp(d, stored)
	if unreadable != nil || d.Spec.Local {
		return nil
	}
	shown, err := edit.Writer.Rows.Get(op.Row)
	if err != nil {
		return err
	}
	if isCascade {
		return edit.Writer.AddCascade(write, shown, op)
	}
	return edit.Writer.AddOp(write, shown, op)
}

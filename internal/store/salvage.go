package store

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
)

// A salvage fills a new file with what exists nowhere else: the outbox and the local
// collections of a damaged one. Synced rows are fetched again.
type salvage struct {
	*change
	// old is nil if the damaged file cannot be read at all.
	old *conn
	// unsent and local count what was saved, and lost names what was not.
	unsent, local int
	lost          []string
	// tallied is how many unsent writes the file says that it had, or -1.
	tallied int
}

const lostLabel = "Lost: "

func (ch *change) salvage(remains *Remains) error {
	s := &salvage{change: ch, old: remains.open(), tallied: -1}
	if s.old != nil {
		defer s.old.close()
		if rows, _ := s.old.rows("select version, loss from tabstep_store"); len(rows) == 1 {
			ch.facts.Version = rows[0][0].Int
			// The app has yet to take note of what was lost the last time.
			if _, earlier, lost := strings.Cut(rows[0][1].Bytes, lostLabel); lost {
				s.lost = append(s.lost, "at an earlier damage, "+earlier)
			}
		}
	}
	if err := s.collections(); err != nil {
		return err
	}
	if err := s.writes(); err != nil {
		return err
	}
	ids, _ := rescue(s.old, "tabstep_written", "rowid", 2)
	for _, row := range ids {
		if err := s.db.run("insert into tabstep_written values (?, ?)", row...); err != nil {
			return err
		}
	}
	outcome := "Nothing was lost"
	if len(s.lost) > 0 {
		outcome = lostLabel + strings.Join(s.lost, "; ")
	}
	ch.facts.Loss = fault.Error{Code: fault.StorageDamaged, Message: fmt.Sprintf(
		"the database file was damaged, and is kept beside a new one; synced rows are being fetched again. Saved: %d unsent writes and %d local rows. %s",
		s.unsent, s.local, outcome)}
	return ch.announceEdits()
}

func (s *salvage) collections() error {
	rows, whole := rescue(s.old, "tabstep_collections", "rowid", 3)
	if !whole {
		s.lost = append(s.lost, "declarations, and with them perhaps whole local collections")
	}
	for _, row := range rows {
		var was collection
		spec := row[2].Bytes
		d, err := s.declaration(spec)
		if err == nil {
			err = json.Unmarshal([]byte(row[1].Bytes), &was)
		}
		switch {
		case err != nil:
			s.lost = append(s.lost, "the collection "+fault.Excerpt(row[0].Bytes))
			continue
		case d == outbox.Declaration:
			s.tallied = was.Tally.Pending
			continue
		}
		c := newCollection(d, spec, was.Version)
		if err = s.add(c); err == nil && d.Spec.Local {
			err = s.localRows(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *salvage) localRows(c *collection) error {
	rows, whole := rescue(s.old, c.d.Name, c.d.RowID(), len(c.d.Columns))
	w, err := s.writer(c.table(), unseen)
	for i := 0; i < len(rows) && err == nil; i++ {
		if op := (table.Op{Verb: table.Upsert, Row: rows[i]}); c.d.Check(op) == nil {
			s.local, err = s.local+1, w.put(op)
		} else {
			whole = false
		}
	}
	if !whole {
		s.lost = append(s.lost, "rows of "+c.d.Name)
	}
	return err
}

func (s *salvage) writes() error {
	rows, whole := rescue(s.old, outbox.Name, "rowid", len(outbox.Declaration.Columns))
	unsettled := map[table.Value]bool{}
	for _, row := range rows {
		entry := outbox.Read(row)
		if entry.State == outbox.Pending {
			s.unsent++
		}
		// The numbers of later writes must be higher.
		s.position.Seq, unsettled[number(entry.N)] = max(s.position.Seq, entry.N), true
		if err := s.enter(entry, ""); err != nil {
			return err
		}
	}
	if s.tallied > s.unsent {
		s.lost = append(s.lost, fmt.Sprint(s.tallied-s.unsent, " unsent writes"))
	} else if !whole && s.tallied < 0 {
		s.lost = append(s.lost, "any other unsent writes")
	}

	// A write whose ops are lost is still uploaded, and shows once the server sends it back.
	ops, _ := rescue(s.old, "tabstep_ops", "rowid", 6)
	for _, row := range ops {
		if err := s.op(row, unsettled); err != nil {
			return err
		}
	}
	for _, row := range rows {
		if err := s.retire(number(outbox.Read(row).N)); err != nil {
			return err
		}
	}
	return nil
}

// op lays one row of tabstep_ops on the new table.
func (s *salvage) op(row table.Row, unsettled map[table.Value]bool) error {
	if !unsettled[row[1]] || row[3] == noSlot {
		return nil
	}
	e, err := s.edit(row[2].Bytes)
	if fault.Is(err, fault.Outdated) {
		return nil
	} else if err != nil {
		return err
	}
	if op, unreadable := e.r.readOp(row[5]); unreadable == nil && !e.c.d.Spec.Local {
		var shown table.Op
		if shown, err = e.shown(op.Row); err == nil {
			err = e.record(uint64(row[1].Int), shown, op)
		}
	}
	return err
}

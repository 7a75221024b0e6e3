package store

import (
	"cmp"
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wire"
)

// A write is confirmed when the server's rows under it have its effect, so taking it off
// changes nothing but what the server changed (D7). The server commits writes in their
// order, so whatever confirms one in a collection confirms those before it.

// doubtedRows is where a [wire.Doubt] stops taking in further writes.
const doubtedRows = 200

// acceptedOps picks a collection's ops that belong to accepted writes up to a number.
const acceptedOps = ` from tabstep_ops where +collection = ? and write in (select n from tabstep_writes where state = '` + string(outbox.Accepted) + `' and n <= ?) `

// accept records that the server has committed a write, whose echo may have come already.
func (ch *change) accept(entry outbox.Entry) error {
	if err := ch.enter(entry, outbox.Pending); err != nil {
		return err
	}
	if id, ok := txid.ParseID(entry.Txid); ok {
		err := ch.eachEdit(entry.N, func(e *edit) error {
			echoed, err := ch.reflects(e.c, id, e.c.Whole)
			if err != nil || !echoed || e.c.Obsolete {
				return err
			}
			return e.confirmEchoed(entry.N, e.c.Whole)
		})
		if err != nil {
			return err
		}
	}
	// The collections that it was made in may be gone.
	return ch.retire(number(entry.N))
}

// confirm takes the accepted writes up to a number off the collection's rows.
func (w *writer) confirm(through uint64) error {
	rows, err := w.db.rows("select distinct write"+acceptedOps+"order by write", table.TextValue(w.r.d.Name), number(through))
	if err != nil {
		return err
	}
	writes := slices.Concat(rows...)
	if err := w.lift(writes); err != nil {
		return err
	}
	return w.retire(writes...)
}

// confirmEchoed confirms the accepted writes up to one whose echo has come. A collection
// that is not whole may have lost an inserted row to a refetch, or never been sent it. That
// row would go with its write, so the write and those after it are left to a probe.
func (w *writer) confirmEchoed(through uint64, whole bool) error {
	if whole {
		return w.confirm(through)
	}
	inserts, err := w.db.rows("select write, slot"+acceptedOps+"and inserts and slot != ? order by n", table.TextValue(w.r.d.Name), number(through), noSlot)
	if err != nil {
		return err
	}
	for _, op := range inserts {
		a, err := w.asideAt(w.r, op[1])
		if err != nil {
			return err
		}
		if a.base.Verb == table.Upsert {
			continue
		}
		if shown, err := w.shown(a.base.Row); err != nil {
			return err
		} else if shown.Verb == table.Upsert {
			return w.confirm(uint64(op[0].Int) - 1)
		}
	}
	return w.confirm(through)
}

// retire removes the entries of those accepted writes that no collection waits for any more.
func (ch *change) retire(writes ...table.Value) error {
	for _, write := range writes {
		done, err := ch.db.rows("select 1 from tabstep_writes where state = ?2 and n = ?1 and not exists (select 1 from tabstep_ops where write = ?1)",
			write, table.TextValue(string(outbox.Accepted)))
		if len(done) > 0 {
			err = ch.enter(outbox.Entry{N: uint64(write.Int)}, outbox.Accepted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirmEchoes confirms the writes that a source's commit has brought. With afresh, the
// commit has also put to use what was seen before it.
func (ch *change) confirmEchoes(c *collection, m *wire.Commit, afresh bool, notice *draft) error {
	if c.Obsolete || len(m.Seen) == 0 && m.Confirms == 0 && !afresh {
		return nil
	}
	w, err := ch.writer(c.table(), notice.add)
	if err != nil {
		return err
	}
	if waiting, err := ch.db.rows("select 1 from tabstep_ops where collection = ? limit 1", c.name()); len(waiting) == 0 {
		return err
	}
	seen := m.Seen
	if afresh {
		if seen, err = ch.allSeen(c); err != nil {
			return err
		}
	}
	echoed, err := ch.lastEchoed(seen, c.Whole)
	if err == nil && m.Confirms > 0 {
		err = w.confirm(m.Confirms)
	}
	if err == nil && echoed > m.Confirms {
		err = w.confirmEchoed(echoed, c.Whole)
	}
	return err
}

// lastEchoed returns the number of the last accepted write that was seen, or 0. A
// snapshot vouches only for the rows that came with it, so it counts only if they are all.
func (ch *change) lastEchoed(seen []string, whole bool) (last uint64, err error) {
	const accepted = "select n, txid from tabstep_writes where state = '" + string(outbox.Accepted) + "'"
	for i := 0; i < len(seen) && err == nil; i++ {
		snapshot, isSnapshot := txid.ParseSnapshot(seen[i])
		note := func(row table.Row) error {
			if id, ok := txid.ParseID(row[1].Bytes); ok && (!isSnapshot || snapshot.Sees(id)) {
				last = max(last, uint64(row[0].Int))
			}
			return nil
		}
		if !isSnapshot {
			err = ch.db.query("select n, txid from tabstep_writes where txid = ?", []table.Value{table.TextValue(seen[i])}, note)
		} else if whole {
			err = ch.db.query(accepted, nil, note)
		}
	}
	return last, err
}

// unechoed finds what a collection's owner must ask the server about.
func (s *Store) unechoed(m *wire.Unechoed) (doubt wire.Doubt, err error) {
	c, err := s.target(m.Target)
	if err != nil {
		return doubt, err
	}
	ops, err := s.db.rows("select write, slot"+acceptedOps+"order by n", c.name(), number(s.position.Seq))
	if len(ops) == 0 {
		return doubt, err
	}
	last, err := s.db.rows("select n, accepted from tabstep_writes where n = ?", ops[len(ops)-1][0])
	if len(last) == 0 {
		return doubt, err
	}
	doubt.Last, doubt.AcceptedAt = uint64(last[0][0].Int), last[0][1].Int
	listed := map[table.Value]bool{noSlot: true}
	for _, op := range ops {
		write, slot := uint64(op[0].Int), op[1]
		if write > m.Through || write != doubt.Through && len(listed) > doubtedRows {
			break
		}
		if doubt.First, doubt.Through = cmp.Or(doubt.First, write), write; listed[slot] {
			continue
		}
		listed[slot] = true
		a, err := s.asideAt(c.table(), slot)
		if err != nil {
			return doubt, err
		}
		if c.Obsolete {
			a.base = table.Op{Verb: table.Delete, Row: c.d.KeyOf(a.base.Row)}
		}
		doubt.Rows = doubt.Rows.Append(a.base)
	}
	return doubt, nil
}

// disown lets go of a collection's unsettled writes, which no source will confirm any
// more. Its rows stay as they are shown, and the writes are still uploaded.
func (ch *change) disown(c *collection) error {
	writes, err := ch.db.rows("select distinct write from tabstep_ops where collection = ? order by write", c.name())
	if err == nil {
		err = ch.db.run("delete from tabstep_ops where collection = ?", c.name())
	}
	if err == nil {
		err = ch.dropAsides(c.table())
	}
	if err != nil {
		return err
	}
	return ch.retire(slices.Concat(writes...)...)
}

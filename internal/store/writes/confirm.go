package writes

import (
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
)

// This is where a write is confirmed: the server's rows under it have its effect, so taking it off
// changes nothing but what the server changed (D7). That is known in one of three ways:
//
//   - A source's commit brings the write's echo, the server transaction that its upload named.
//   - The upload names a transaction that a commit has brought already.
//   - No echo has come, and the collection's owner has found out otherwise. Its commit then says so.
//
// The server commits writes in their order, so whatever confirms one in a collection confirms those before it.
// [lastInOrder] has the one exception.

// fromAcceptedOps picks a collection's ops that belong to accepted writes up to a number. The + keeps
// SQLite from choosing the index on collection.
const fromAcceptedOps = ` from tabstep_ops where +collection = ? and write in (
	select n from tabstep_writes where state = '` + string(outbox.Accepted) + `' and n <= ?
) `

// Evidence is what a source's commit shows of the server's state.
type Evidence struct {
	// Txids are the transactions and snapshots that it brings.
	Txids []string
	// RecheckEarlier is true if the txids that earlier commits have stored must be checked too.
	RecheckEarlier bool
	// ConfirmThrough numbers the last write that the owner has found in the rows, or is 0.
	ConfirmThrough uint64
}

// ConfirmByCommit confirms the writes that a source's commit has brought.
func ConfirmByCommit(ch *change.Change, c *catalog.Collection, evidence Evidence, draft *change.Draft) error {
	showsNothing := len(evidence.Txids) == 0 && evidence.ConfirmThrough == 0 && !evidence.RecheckEarlier
	if c.Life.IsObsolete() || showsNothing {
		return nil
	}
	hasWrites, err := ch.DB.Exists("select 1 from tabstep_ops where collection = ? limit 1", c.NameValue())
	if err != nil {
		return err
	}
	if !hasWrites {
		return nil
	}
	txids := evidence.Txids
	if evidence.RecheckEarlier {
		txids, err = c.Txids().All()
		if err != nil {
			return err
		}
	}
	echoed, err := lastEchoed(ch.DB, txids, c.Life.IsWhole())
	if err != nil {
		return err
	}
	w, err := ch.Writer(c.Table(), draft)
	if err != nil {
		return err
	}
	if evidence.ConfirmThrough > 0 {
		if err := confirm(ch, w, evidence.ConfirmThrough); err != nil {
			return err
		}
	}
	if echoed > evidence.ConfirmThrough {
		return confirmEchoed(ch, c, w, echoed)
	}
	return nil
}

// confirmIfEchoed confirms a write that has just been accepted, in each collection that its echo has reached.
func confirmIfEchoed(ch *change.Change, entry outbox.Entry) error {
	if id, hasTxid := txid.ParseID(entry.Txid); hasTxid {
		err := eachEditor(ch, entry.N, func(editor *change.Editor) error {
			life := editor.Collection.Life
			echoed, err := editor.Collection.Txids().Has(id, life.IsWhole())
			if err != nil || !echoed || life.IsObsolete() {
				return err
			}
			return confirmEchoed(ch, editor.Collection, editor.Writer, entry.N)
		})
		if err != nil {
			return err
		}
	}
	// The collections that the write was made in may be gone.
	return OutboxOf(ch).RemoveConfirmed(sqlite.Uint(entry.N))
}

// confirmEchoed confirms the accepted writes up to one whose echo has come. A collection
// that is not whole may have lost an inserted row to a refetch, or never been sent it. That
// row would go with its write, so the write and those after it are left to a probe.
func confirmEchoed(ch *change.Change, c *catalog.Collection, w *overlay.Writer, echoed uint64) error {
	through, err := lastInOrder(ch.DB, c, echoed)
	if err != nil {
		return err
	}
	if c.Life.IsWhole() {
		return confirm(ch, w, through)
	}
	const findInserts = "select write, slot" + fromAcceptedOps + "and inserts and slot != ? order by n"
	inserts, err := ch.DB.Rows(findInserts, table.TextValue(w.Table.Declaration.Name), sqlite.Uint(through), overlay.NoSlot)
	if err != nil {
		return err
	}
	for _, insert := range inserts {
		write, slot := uint64(insert[0].Int), insert[1]
		wouldVanish, err := isShownWithoutServerRow(w, slot)
		if err != nil {
			return err
		}
		if wouldVanish {
			return confirm(ch, w, write-1)
		}
	}
	return confirm(ch, w, through)
}

// lastInOrder returns the number of the last write that an echo speaks for. That is the echoed write itself, unless
// the server committed an earlier one after it, whose own echo has yet to come. A file that is lost or goes back can
// cause that: a write that the server has already is then stored again, behind one that the server lacks.
func lastInOrder(db *sqlite.Conn, c *catalog.Collection, echoed uint64) (uint64, error) {
	const findTxids = "select n, txid from tabstep_writes where n = ? or n in (select write" + fromAcceptedOps + ") order by n"
	writes, err := db.Rows(findTxids, sqlite.Uint(echoed), c.NameValue(), sqlite.Uint(echoed))
	if err != nil || len(writes) == 0 {
		return echoed, err
	}
	echoedID, _ := txid.ParseID(writes[len(writes)-1][1].Bytes)
	for _, write := range writes {
		id, hasTxid := txid.ParseID(write[1].Bytes)
		if !hasTxid || !id.IsAfter(echoedID) {
			continue
		}
		hasCome, err := c.Txids().Has(id, c.Life.IsWhole())
		if err != nil || !hasCome {
			return uint64(write[0].Int) - 1, err
		}
	}
	return echoed, nil
}

func isShownWithoutServerRow(w *overlay.Writer, slot table.Value) (bool, error) {
	base, err := w.Bases.At(slot)
	if err != nil || base.Op.Verb == table.Upsert {
		return false, err
	}
	shown, err := w.Rows.Get(base.Op.Row)
	return shown.Verb == table.Upsert, err
}

// confirm takes the accepted writes up to a number off a collection's rows. Those that no other
// collection waits for leave the outbox.
func confirm(ch *change.Change, w *overlay.Writer, through uint64) error {
	found, err := ch.DB.Rows("select distinct write"+fromAcceptedOps+"order by write", table.TextValue(w.Table.Declaration.Name), sqlite.Uint(through))
	if err != nil {
		return err
	}
	numbers := slices.Concat(found...)
	if err := w.RemoveWrites(numbers...); err != nil {
		return err
	}
	return OutboxOf(ch).RemoveConfirmed(numbers...)
}

// lastEchoed returns the number of the last accepted write whose transaction is among txids, or 0.
// A snapshot speaks only for the rows that came with it, so it counts only if they are all.
func lastEchoed(db *sqlite.Conn, txids []string, isWhole bool) (last uint64, err error) {
	for _, text := range txids {
		snapshot, isSnapshot := txid.ParseSnapshot(text)
		var candidates []table.Row
		if !isSnapshot {
			candidates, err = db.Rows("select n, txid from tabstep_writes where txid = ?", table.TextValue(text))
		} else if isWhole {
			candidates, err = db.Rows("select n, txid from tabstep_writes where state = '" + string(outbox.Accepted) + "'")
		}
		if err != nil {
			return 0, err
		}
		for _, row := range candidates {
			id, hasTxid := txid.ParseID(row[1].Bytes)
			if hasTxid && (!isSnapshot || snapshot.Sees(id)) {
				last = max(last, uint64(row[0].Int))
			}
		}
	}
	return last, nil
}

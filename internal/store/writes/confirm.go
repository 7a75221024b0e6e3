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

// Add joins the evidence of another collection in the same commit.
func (e *Evidence) Add(other Evidence) {
	e.Txids = append(e.Txids, other.Txids...)
	e.RecheckEarlier = e.RecheckEarlier || other.RecheckEarlier
	e.ConfirmThrough = max(e.ConfirmThrough, other.ConfirmThrough)
}

// A Committed is a collection that a source's commit has changed, and its part in the notice.
type Committed struct {
	Collection *catalog.Collection
	Draft      *change.Draft
}

// confirming is a collection whose writes are confirmed. Those of an atomic group always go together.
type confirming struct {
	collection *catalog.Collection
	writer     *overlay.Writer
}

// ConfirmByCommit confirms the writes that a source's commit has brought, to one collection or to a group.
func ConfirmByCommit(ch *change.Change, committed []Committed, evidence Evidence) error {
	c := committed[0].Collection
	if c.Partition != nil {
		return confirmInPartition(ch, committed[0], evidence)
	}
	showsNothing := len(evidence.Txids) == 0 && evidence.ConfirmThrough == 0 && !evidence.RecheckEarlier
	if c.Life.IsObsolete() || showsNothing {
		return nil
	}
	together, err := withWrites(ch, committed)
	if len(together) == 0 {
		return err
	}
	echoed, err := lastEchoedIn(ch.DB, c, evidence)
	if err != nil {
		return err
	}
	if evidence.ConfirmThrough > 0 {
		if err := confirmAll(ch, together, evidence.ConfirmThrough); err != nil {
			return err
		}
	}
	if echoed > evidence.ConfirmThrough {
		return confirmEchoed(ch, together, echoed)
	}
	return nil
}

// withWrites returns those of the collections that have any unsettled write.
func withWrites(ch *change.Change, committed []Committed) (together []confirming, err error) {
	for _, one := range committed {
		c := one.Collection
		hasWrites, err := ch.DB.Exists("select 1 from tabstep_ops where collection = ? limit 1", c.NameValue())
		if err != nil {
			return nil, err
		}
		if !hasWrites {
			continue
		}
		w, err := ch.Writer(c.Table(), one.Draft)
		if err != nil {
			return nil, err
		}
		together = append(together, confirming{collection: c, writer: w})
	}
	return together, nil
}

// confirmIfEchoed confirms a write that has just been accepted, in each collection that its echo has reached.
func confirmIfEchoed(ch *change.Change, entry outbox.Entry) error {
	id, hasTxid := txid.ParseID(entry.Txid)
	err := eachEditor(ch, entry.N, func(editor *change.Editor) error {
		if editor.Collection.Declaration.IsPartitioned() {
			return confirmInPartitionsIfEchoed(ch, editor, entry)
		}
		if !hasTxid {
			return nil
		}
		together, err := groupOf(ch, editor.Collection)
		if err != nil {
			return err
		}
		isObsolete := func(member confirming) bool { return member.collection.Life.IsObsolete() }
		echoed, err := editor.Collection.Txids().Has(id, editor.Collection.Life.IsWhole())
		if err != nil || !echoed || slices.ContainsFunc(together, isObsolete) {
			return err
		}
		return confirmEchoed(ch, together, entry.N)
	})
	if err != nil {
		return err
	}
	// The collections that the write was made in may be gone.
	return OutboxOf(ch).RemoveConfirmed(sqlite.Uint(entry.N))
}

// groupOf returns a collection with the others of its atomic group.
func groupOf(ch *change.Change, c *catalog.Collection) (together []confirming, err error) {
	for _, name := range c.Declaration.GroupNames() {
		editor, err := ch.Editor(name)
		if err != nil {
			return nil, err
		}
		together = append(together, confirming{collection: editor.Collection, writer: editor.Writer})
	}
	return together, nil
}

// confirmEchoed confirms the accepted writes up to one whose echo has come.
func confirmEchoed(ch *change.Change, together []confirming, echoed uint64) error {
	through := echoed
	for _, member := range together {
		last, err := lastConfirmable(ch, member.collection, member.writer, echoed)
		if err != nil {
			return err
		}
		through = min(through, last)
	}
	return confirmAll(ch, together, through)
}

func confirmAll(ch *change.Change, together []confirming, through uint64) error {
	for _, member := range together {
		if err := confirm(ch, member.writer, through); err != nil {
			return err
		}
	}
	return nil
}

// lastConfirmable returns the number of the last write that an echo lets a collection confirm. One
// that is not whole may have lost an inserted row to a refetch, or never been sent it. That
// row would go with its write, so the write and those after it are left to a probe.
func lastConfirmable(ch *change.Change, c *catalog.Collection, w *overlay.Writer, echoed uint64) (uint64, error) {
	accepted, err := acceptedWrites(w, echoed)
	if err != nil {
		return 0, err
	}
	through, err := lastInOrder(c, echoed, accepted)
	if err != nil || c.Life.IsWhole() {
		return through, err
	}
	// An upsert may insert its row too.
	const findInserts = "select write, slot" + fromAcceptedOps + "and inserts > 0 and slot != ? order by n"
	inserts, err := ch.DB.Rows(findInserts, table.TextValue(w.Table.Declaration.Name), sqlite.Uint(through), overlay.NoSlot)
	if err != nil {
		return 0, err
	}
	for _, insert := range inserts {
		write, slot := uint64(insert[0].Int), insert[1]
		wouldVanish, err := isShownWithoutServerRow(w, slot)
		if err != nil || wouldVanish {
			return write - 1, err
		}
	}
	return through, nil
}

// lastInOrder returns the number of the last write that an echo speaks for. That is the echoed write itself, unless
// the server committed an earlier one after it, whose own echo has yet to come. A file that is lost or goes back can
// cause that: a write that the server has already is then stored again, behind one that the server lacks.
// accepted numbers the writes that the collection has yet to confirm.
func lastInOrder(c *catalog.Collection, echoed uint64, accepted []table.Value) (uint64, error) {
	db := c.Table().DB
	echoedID, _, err := txidOf(db, sqlite.Uint(echoed))
	if err != nil {
		return 0, err
	}
	for _, write := range accepted {
		id, hasTxid, err := txidOf(db, write)
		if err != nil {
			return 0, err
		}
		if uint64(write.Int) >= echoed || !hasTxid || !id.IsAfter(echoedID) {
			continue
		}
		hasCome, err := c.Txids().Has(id, c.Life.IsWhole())
		if err != nil || !hasCome {
			return uint64(write.Int) - 1, err
		}
	}
	return echoed, nil
}

// txidOf returns the transaction that a write's upload named, or false if it named none.
func txidOf(db *sqlite.Conn, write table.Value) (txid.ID, bool, error) {
	found, err := db.Rows("select txid from tabstep_writes where n = ?", write)
	if len(found) == 0 {
		return 0, false, err
	}
	id, hasTxid := txid.ParseID(found[0][0].Bytes)
	return id, hasTxid, nil
}

// acceptedWrites returns the numbers of the accepted writes, up to one, that are still on a collection's rows.
func acceptedWrites(w *overlay.Writer, through uint64) ([]table.Value, error) {
	found, err := w.Table.DB.Rows("select distinct write"+fromAcceptedOps+"order by write", table.TextValue(w.Table.Declaration.Name), sqlite.Uint(through))
	return slices.Concat(found...), err
}

func isShownWithoutServerRow(w *overlay.Writer, slot table.Value) (bool, error) {
	base, err := w.Bases.At(slot)
	if err != nil || base.Op.Verb == table.Upsert {
		return false, err
	}
	shown, err := w.Rows.Get(base.Op.Row)
	return shown.Verb == table.Upsert, err
}

// confirm takes the accepted writes up to a number off a collection's rows.
func confirm(ch *change.Change, w *overlay.Writer, through uint64) error {
	numbers, err := acceptedWrites(w, through)
	if len(numbers) == 0 {
		return err
	}
	return takeOff(ch, w, numbers)
}

// takeOff takes confirmed writes off a collection's rows. Those that no other collection waits for leave the outbox.
func takeOff(ch *change.Change, w *overlay.Writer, numbers []table.Value) error {
	if err := coverNewRows(ch, w.Table.Declaration, uint64(numbers[len(numbers)-1].Int)); err != nil {
		return err
	}
	if err := w.RemoveConfirmed(numbers...); err != nil {
		return err
	}
	return OutboxOf(ch).RemoveConfirmed(numbers...)
}

// lastEchoedIn returns the number of the last accepted write whose echo a collection has, by the evidence of a commit.
func lastEchoedIn(db *sqlite.Conn, c *catalog.Collection, evidence Evidence) (last uint64, err error) {
	txids := evidence.Txids
	if evidence.RecheckEarlier {
		txids, err = c.Txids().All()
		if err != nil {
			return 0, err
		}
	}
	return lastEchoed(db, txids, c.Life.IsWhole())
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

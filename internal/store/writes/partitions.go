package writes

import (
	"math"
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wire"
)

// In a collection that has partitions, each confirms writes for itself, and records the last that
// it has confirmed. A write is taken off the rows once every partition that it touches has passed it.

// A placedOp is an unsettled op, with the partitions that it touches as the rows now stand.
type placedOp struct {
	write      uint64
	slot       table.Value
	isAccepted bool
	// partitions has those that have a copy of the row, or that the op takes it from or to.
	partitions []string
	// arrivesIn is the partition that the op inserts the row in or moves it to, if there is one.
	arrivesIn string
}

// placedOps are those of one collection, in their order.
type placedOps struct {
	parent *catalog.Collection
	writer *overlay.Writer
	ops    []placedOp
	// found has the partitions that have been read, by name.
	found map[string]*catalog.Collection
}

// placeAccepted returns the ops of the accepted writes, and of any that are before one of those.
func placeAccepted(parent *catalog.Collection, w *overlay.Writer) (*placedOps, error) {
	last, err := w.Table.DB.Int("select coalesce(max(n), 0) from tabstep_writes where state = ?", stateValue(outbox.Accepted))
	if err != nil {
		return nil, err
	}
	return placeOps(parent, w, opsThrough, last)
}

// These pick the ops of a collection up to a write: all, or those on that write's rows.
const (
	opsThrough   = "write <= ?2 and +collection = ?1"
	opsOnItsRows = "collection = ?1 and slot in (select slot from tabstep_ops where write = ?2 and +collection = ?1) and +write <= ?2"
)

func placeOps(parent *catalog.Collection, w *overlay.Writer, which string, through int64) (*placedOps, error) {
	find := "select write, slot, op, (select state = ?3 from tabstep_writes where n = write) from tabstep_ops where " + which + " order by +n"
	stored, err := w.Table.DB.Rows(find, parent.NameValue(), table.IntValue(through), stateValue(outbox.Accepted))
	if err != nil {
		return nil, err
	}
	placed := &placedOps{parent: parent, writer: w, found: map[string]*catalog.Collection{}}
	// versions has each row as the ops so far have left it.
	versions := map[table.Value]table.Op{}
	for _, row := range stored {
		op := placedOp{write: uint64(row[0].Int), slot: row[1], isAccepted: row[3].Int == 1}
		if op.slot != overlay.NoSlot {
			if err := placed.place(&op, row[2], versions); err != nil {
				return nil, err
			}
		}
		placed.ops = append(placed.ops, op)
	}
	return placed, nil
}

func (p *placedOps) place(placed *placedOp, stored table.Value, versions map[table.Value]table.Op) error {
	d := p.parent.Declaration
	op, err := overlay.DecodeWriteOp(d, stored)
	if err != nil {
		return err
	}
	base, err := p.writer.Bases.At(placed.slot)
	if err != nil {
		return err
	}
	before, isKnown := versions[placed.slot]
	if !isKnown {
		before = base.Op
	}
	after := op.On(d, before)
	versions[placed.slot] = after
	from, to := d.PartitionOf(before.Row), d.PartitionOf(after.Row)
	if after.Verb == table.Delete && op.Verb == table.Update {
		// The row is not stored, but the update may say where it goes.
		to = d.PartitionOf(op.Row)
	}
	if op.Verb == table.Upsert || op.Verb == table.Update && d.PartitionOf(op.Row) != "" || from != to {
		placed.arrivesIn = to
	}
	hiding, err := apply.PartitionsHiding(p.writer, op.Row)
	// The server may not move the row as an earlier write would.
	holding := d.PartitionOf(base.ServerVersion(d).Row)
	for _, name := range append(hiding, holding, from, to) {
		if name != "" && !slices.Contains(placed.partitions, name) {
			placed.partitions = append(placed.partitions, name)
		}
	}
	return err
}

func (p *placedOps) partition(name string) (found *catalog.Collection, err error) {
	if p.found[name] == nil {
		p.found[name], err = p.parent.FindPartition(name)
	}
	return p.found[name], err
}

// awaitedBy names the partitions that have yet to confirm an op.
func (p *placedOps) awaitedBy(op placedOp) (names []string, err error) {
	for _, name := range op.partitions {
		partition, err := p.partition(name)
		if err != nil {
			return nil, err
		}
		if partition.Partition.ConfirmedThrough < op.write {
			names = append(names, name)
		}
	}
	return names, nil
}

// awaiting returns the accepted ops that a partition has yet to confirm.
func (p *placedOps) awaiting(partition *catalog.Partition) []placedOp {
	return slices.DeleteFunc(slices.Clone(p.ops), func(op placedOp) bool {
		return !op.isAccepted || op.write <= partition.ConfirmedThrough || !slices.Contains(op.partitions, partition.Name)
	})
}

// settle takes off the writes that no partition has yet to confirm. A row's writes come off in their order.
func (p *placedOps) settle(ch *change.Change) error {
	// staying has the slots of the rows that keep an earlier write.
	staying := map[table.Value]bool{}
	var settled []table.Value
	for rest := p.ops; len(rest) > 0; {
		write := rest[0].write
		count := slices.IndexFunc(rest, func(op placedOp) bool { return op.write != write })
		if count < 0 {
			count = len(rest)
		}
		stays := false
		for _, op := range rest[:count] {
			awaited, err := p.awaitedBy(op)
			if err != nil {
				return err
			}
			stays = stays || !op.isAccepted || len(awaited) > 0 || staying[op.slot]
		}
		for _, op := range rest[:count] {
			staying[op.slot] = stays
		}
		if !stays {
			settled = append(settled, sqlite.Uint(write))
		}
		rest = rest[count:]
	}
	if len(settled) == 0 {
		return nil
	}
	ch.Dirty = true
	if err := takeOff(ch, p.writer, settled); err != nil {
		return err
	}
	// Without those, a later write may touch fewer partitions.
	left, err := placeAccepted(p.parent, p.writer)
	if err != nil {
		return err
	}
	left.found = p.found
	return left.settle(ch)
}

// Settle takes off a partitioned collection's rows the writes that no partition has yet to confirm.
func Settle(ch *change.Change, parent *catalog.Collection, w *overlay.Writer) error {
	placed, err := placeAccepted(parent, w)
	if err != nil {
		return err
	}
	return placed.settle(ch)
}

// confirmInPartition is [ConfirmByCommit] for a partition, which its caller then saves.
func confirmInPartition(ch *change.Change, committed Committed, evidence Evidence) error {
	c := committed.Collection
	before := c.Partition.ConfirmedThrough
	var echoed uint64
	if !c.Life.IsObsolete() {
		var err error
		echoed, err = lastEchoedIn(ch.DB, c, evidence)
		if err != nil {
			return err
		}
		c.Partition.ConfirmedThrough = max(before, evidence.ConfirmThrough)
	}
	if max(echoed, c.Partition.ConfirmedThrough) <= before && !ch.HasPutWrittenRow {
		return nil
	}
	w, err := ch.Writer(c.Table(), committed.Draft)
	if err != nil {
		return err
	}
	placed, err := placeAccepted(c.Root(), w)
	if err != nil {
		return err
	}
	placed.found[c.Partition.Name] = c
	if err := placed.confirmEchoed(c, echoed); err != nil {
		return err
	}
	return placed.settle(ch)
}

// confirmEchoed has a partition confirm the writes up to one whose echo has come, as far as [lastConfirmable] would.
func (p *placedOps) confirmEchoed(c *catalog.Collection, echoed uint64) error {
	if echoed <= c.Partition.ConfirmedThrough {
		return nil
	}
	awaiting := p.awaiting(c.Partition)
	through, err := lastInOrder(c, echoed, writesOf(awaiting))
	if err != nil {
		return err
	}
	for _, op := range awaiting {
		if op.write > through || op.arrivesIn != c.Partition.Name || c.Life.IsWhole() {
			continue
		}
		wouldVanish, err := p.isShownWithoutCopy(c, op.slot)
		if err != nil {
			return err
		}
		if wouldVanish {
			through = op.write - 1
		}
	}
	c.Partition.ConfirmedThrough = max(c.Partition.ConfirmedThrough, through)
	return nil
}

func writesOf(ops []placedOp) (numbers []table.Value) {
	for _, op := range ops {
		numbers = append(numbers, sqlite.Uint(op.write))
	}
	return slices.Compact(numbers)
}

// copyIn returns a partition's own version of the row in a slot.
func (p *placedOps) copyIn(c *catalog.Collection, slot table.Value) (table.Op, error) {
	base, err := p.writer.Bases.At(slot)
	if err != nil {
		return table.Op{}, err
	}
	return apply.Copies{Writer: p.writer, Values: c.Partition.Values}.ServerRow(base, base.Op.Row)
}

func (p *placedOps) isShownWithoutCopy(c *catalog.Collection, slot table.Value) (bool, error) {
	own, err := p.copyIn(c, slot)
	if err != nil || own.Verb == table.Upsert {
		return false, err
	}
	shown, err := p.writer.Rows.Get(own.Row)
	return shown.Verb == table.Upsert && c.Declaration.InSamePartition(shown.Row, c.Partition.Values), err
}

// confirmInPartitionsIfEchoed is [confirmIfEchoed] for a collection that has partitions.
func confirmInPartitionsIfEchoed(ch *change.Change, editor *change.Editor, entry outbox.Entry) error {
	echoedIn, isAwaited, err := findEchoes(editor, entry)
	if err != nil || isAwaited && len(echoedIn) == 0 {
		return err
	}
	placed, err := placeAccepted(editor.Collection, editor.Writer)
	if err != nil {
		return err
	}
	for _, c := range echoedIn {
		placed.found[c.Partition.Name] = c
		if err := placed.confirmEchoed(c, entry.N); err != nil {
			return err
		}
		if err := ch.Save(c); err != nil {
			return err
		}
	}
	return placed.settle(ch)
}

// findEchoes returns those of the partitions that a write waits for which have its echo, and whether it waits for any.
// It looks only at the write's own rows, since thousands of other writes may be waiting too.
func findEchoes(editor *change.Editor, entry outbox.Entry) (echoedIn []*catalog.Collection, isAwaited bool, err error) {
	placed, err := placeOps(editor.Collection, editor.Writer, opsOnItsRows, int64(entry.N))
	if err != nil {
		return nil, false, err
	}
	var awaited []string
	for _, op := range placed.ops {
		names, err := placed.awaitedBy(op)
		if err != nil {
			return nil, false, err
		}
		if op.write == entry.N {
			awaited = append(awaited, names...)
		}
	}
	slices.Sort(awaited)
	id, hasTxid := txid.ParseID(entry.Txid)
	for _, name := range slices.Compact(awaited) {
		c := placed.found[name]
		hasEcho, err := c.Txids().Has(id, c.Life.IsWhole())
		if err != nil {
			return nil, false, err
		}
		if hasTxid && hasEcho && !c.Life.IsObsolete() {
			echoedIn = append(echoedIn, c)
		}
	}
	return echoedIn, len(awaited) > 0, nil
}

// ConfirmUnseen has a partition confirm writes whose echoes it cannot get.
func ConfirmUnseen(ch *change.Change, m *wire.ConfirmUnseen) error {
	editor, err := ch.EditorOf(m.Target)
	if err != nil {
		return err
	}
	c, err := editor.Collection.FindPartition(m.Partition)
	if err != nil {
		return err
	}
	c.Partition.ConfirmedThrough = max(c.Partition.ConfirmedThrough, m.Through)
	if err := ch.Save(c); err != nil {
		return err
	}
	return Settle(ch, editor.Collection, editor.Writer)
}

// FindAwaited returns the partitions that have yet to confirm accepted writes, in the order of those writes.
func FindAwaited(parent *catalog.Collection) (found []wire.AwaitedPartition, err error) {
	placed, err := placeForReading(parent)
	if err != nil {
		return nil, err
	}
	for _, op := range placed.ops {
		awaited, err := placed.awaitedBy(op)
		if err != nil {
			return nil, err
		}
		for _, name := range awaited {
			i := slices.IndexFunc(found, func(other wire.AwaitedPartition) bool { return other.Partition == name })
			switch {
			case !op.isAccepted:
			case i < 0:
				found = append(found, wire.AwaitedPartition{Partition: name, Last: op.write})
			default:
				found[i].Last = op.write
			}
		}
	}
	return found, nil
}

func placeForReading(parent *catalog.Collection) (*placedOps, error) {
	w, err := overlay.NewWriter(parent.Table(), nil)
	if err != nil {
		return nil, err
	}
	return placeAccepted(parent, w)
}

// PartitionsWithWrites names the partitions that any unsettled write touches.
func PartitionsWithWrites(parent *catalog.Collection, w *overlay.Writer) (map[string]bool, error) {
	placed, err := placeOps(parent, w, opsThrough, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, op := range placed.ops {
		for _, name := range op.partitions {
			names[name] = true
		}
	}
	return names, nil
}

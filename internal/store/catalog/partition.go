package catalog

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A partition is synced as a collection of its own would be. So it is a [Collection], with its own
// cursor, stage, coverage and txids, that has its rows in its parent's table.

// The first collection that has partitions creates these. tabstep_copies is explained by [apply.Copies].
const createPartitions = `
	create table if not exists tabstep_partitions (
		collection text, name text, used integer not null, state text not null, primary key (collection, name)
	) without rowid;
	create table if not exists tabstep_copies (collection text, row blob, partition text, copy blob, primary key (collection, row, partition));
	create index if not exists tabstep_copies_of on tabstep_copies (collection, partition);
	create index if not exists tabstep_seen_of on tabstep_seen (collection)`

// CreatePartitionTables makes the tables that all partitions share, unless the file has them.
func CreatePartitionTables(db *sqlite.Conn) error { return db.Exec(createPartitions) }

// A Partition is what a [Collection] has besides, if it is one partition of another.
type Partition struct {
	Parent *Collection
	Name   string
	// Values is a row that has the partition columns alone.
	Values table.Row
	// UsedAt is when it was last known to be in use, in Unix milliseconds.
	UsedAt int64
	// LSN is how far its log had followed the server's database at its last commit.
	LSN uint64
	// SubsetLSN is where the rows of the present commit were read, if they are a subset's. It is not stored.
	SubsetLSN uint64
	// ConfirmedThrough numbers the last write that its rows are known to reflect.
	ConfirmedThrough uint64
}

// FindPartition returns one of the collection's partitions. If the file has nothing of it, it is blank.
func (c *Collection) FindPartition(name string) (*Collection, error) {
	found, err := c.readPartitions("and name = ?", table.TextValue(name))
	if err != nil || len(found) > 0 {
		return first(found, err)
	}
	return c.newPartition(name, 0, record{})
}

// Partitions returns those that are stored.
func (c *Collection) Partitions() ([]*Collection, error) { return c.readPartitions("order by name") }

// PartitionsUsedBefore returns those that have not been in use since a time, the oldest first.
func (c *Collection) PartitionsUsedBefore(at int64) ([]*Collection, error) {
	return c.readPartitions("and used < ? order by used, name", table.IntValue(at))
}

// StampPartition records that a partition is in use, if it is stored.
func (c *Collection) StampPartition(name string, at int64) error {
	return c.db.Run("update tabstep_partitions set used = ? where collection = ? and name = ?", table.IntValue(at), c.NameValue(), table.TextValue(name))
}

func (c *Collection) readPartitions(clause string, args ...table.Value) ([]*Collection, error) {
	if !c.Declaration.IsPartitioned() {
		return nil, nil
	}
	found, err := c.db.Rows("select name, used, state from tabstep_partitions where collection = ? "+clause, append([]table.Value{c.NameValue()}, args...)...)
	if err != nil {
		return nil, err
	}
	all := make([]*Collection, len(found))
	for i, row := range found {
		var stored record
		if err := json.Unmarshal([]byte(row[2].Bytes), &stored); err != nil {
			return nil, err
		}
		all[i], err = c.newPartition(row[0].Bytes, row[1].Int, stored)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *Collection) newPartition(name string, usedAt int64, stored record) (*Collection, error) {
	values, err := c.Declaration.ParsePartition(name)
	p := stored.collection(c.db, c.Declaration, c.Spec)
	p.Generation, p.Swaps, p.Evictions = c.Generation, c.Swaps, c.Evictions
	p.Partition = &Partition{Parent: c, Name: name, Values: values, UsedAt: usedAt, LSN: stored.LSN, ConfirmedThrough: stored.ConfirmedThrough}
	return p, err
}

// Root returns a partition's parent, and any other collection itself.
func (c *Collection) Root() *Collection {
	if c.Partition != nil {
		return c.Partition.Parent
	}
	return c
}

// RecordName is what the file has the collection's coverage, txids and slices under. No app can give a collection a partition's.
func (c *Collection) RecordName() table.Value {
	if c.Partition == nil {
		return c.NameValue()
	}
	return table.TextValue("tabstep_partition " + c.Partition.Name + " " + c.Name())
}

func (c *Collection) savePartition() error {
	p, stored := c.Partition, recordOf(c)
	stored.LSN, stored.ConfirmedThrough = p.LSN, p.ConfirmedThrough
	state, _ := json.Marshal(stored)
	return c.db.Run("replace into tabstep_partitions values (?, ?, ?, ?)",
		c.NameValue(), table.TextValue(p.Name), table.IntValue(p.UsedAt), table.TextValue(string(state)))
}

// Forget removes all that the file has of a partition, but for its rows and its stage.
func (c *Collection) Forget() error {
	for _, remove := range []func() error{c.Coverage().Clear, c.Txids().Clear, c.Table().Tags().Clear} {
		if err := remove(); err != nil {
			return err
		}
	}
	name := table.TextValue(c.Partition.Name)
	if err := c.db.Run("delete from tabstep_copies where collection = ? and partition = ?", c.NameValue(), name); err != nil {
		return err
	}
	return c.db.Run("delete from tabstep_partitions where collection = ? and name = ?", c.NameValue(), name)
}

package catalog

import (
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/txid"
)

// keptTxids is how many of the latest server transactions a collection remembers. An app
// asks about one as soon as its write returns.
const keptTxids = 4096

// keptPartitionTxids is the same for a partition, of which there may be thousands.
const keptPartitionTxids = 256

// PruneEvery is how many revisions pass between two scans for txids to forget. A commit that brings as
// many txids has a scan of its own.
const PruneEvery = 64

// Txids holds the server's transactions that a collection's rows reflect, in tabstep_seen. An entry
// is an id, or a snapshot, which stands for all that it sees and has colons in it.
type Txids struct {
	db         *sqlite.Conn
	collection table.Value
	// group names the collections whose entries count for this one. Those of an atomic group all stand at one position.
	group []string
	kept  int
	// pruneIsDue is true once in [PruneEvery] revisions.
	pruneIsDue bool
}

// Txids returns the server's transactions that the collection has.
func (c *Collection) Txids() Txids {
	t := Txids{db: c.db, collection: c.RecordName(), group: c.Declaration.GroupNames(), kept: keptTxids, pruneIsDue: c.Revision.Count%PruneEvery == 0}
	if c.Partition != nil {
		t.group, t.kept = []string{t.collection.Bytes}, keptPartitionTxids
	}
	return t
}

// Add records those that a commit brings.
func (t Txids) Add(entries []string) error { return t.add(entries, false) }

// AddStaged records those that a slice brings, which count once its stage is published.
func (t Txids) AddStaged(entries []string) error { return t.add(entries, true) }

func (t Txids) add(entries []string, staged bool) error {
	const insert = "insert into tabstep_seen (collection, seen, staged) values (?, ?, ?)"
	for _, entry := range entries[max(0, len(entries)-t.kept):] {
		if err := t.db.Run(insert, t.collection, table.TextValue(entry), sqlite.Bool(staged)); err != nil {
			return err
		}
	}
	if len(entries) < PruneEvery && !t.pruneIsDue {
		return nil
	}
	if err := t.dropOldSnapshots(); err != nil {
		return err
	}
	const dropOldIDs = `delete from tabstep_seen where collection = ?1 and not instr(seen, ':')
		and n <= (select n from tabstep_seen where collection = ?1 order by n desc limit 1 offset ?2)`
	return t.db.Run(dropOldIDs, t.collection, table.IntValue(int64(t.kept)))
}

// dropOldSnapshots forgets the snapshots that the server has left far behind. Once its ids had
// wrapped around, they would seem to see transactions that are yet to come.
func (t Txids) dropOldSnapshots() error {
	const published = "select n, seen from tabstep_seen where collection = ? and not staged and "
	latest, err := t.db.Rows(published+"not instr(seen, ':') order by n desc limit 1", t.collection)
	if len(latest) == 0 {
		return err
	}
	latestID, isID := txid.ParseID(latest[0][1].Bytes)
	snapshots, err := t.db.Rows(published+"instr(seen, ':') and n < ?", t.collection, latest[0][0])
	if err != nil || !isID {
		return err
	}
	for _, row := range snapshots {
		snapshot, _ := txid.ParseSnapshot(row[1].Bytes)
		if snapshot.Judges(latestID) {
			continue
		}
		if err := t.db.Run("delete from tabstep_seen where n = ?", row[0]); err != nil {
			return err
		}
	}
	return nil
}

// dropSnapshots forgets the snapshots of a log that the collection has left.
func (t Txids) dropSnapshots() error {
	return t.db.Run("delete from tabstep_seen where collection = ? and not staged and instr(seen, ':')", t.collection)
}

// PublishStaged makes the stage's entries count.
func (t Txids) PublishStaged() error {
	return t.db.Run("update tabstep_seen set staged = 0 where collection = ? and staged", t.collection)
}

// DropStaged forgets the stage's entries.
func (t Txids) DropStaged() error {
	return t.db.Run("delete from tabstep_seen where collection = ? and staged", t.collection)
}

// Clear forgets all entries.
func (t Txids) Clear() error {
	return t.db.Run("delete from tabstep_seen where collection = ?", t.collection)
}

// All returns the entries that count.
func (t Txids) All() (entries []string, err error) {
	for _, name := range t.group {
		found, err := t.db.Rows("select seen from tabstep_seen where collection = ? and not staged", table.TextValue(name))
		if err != nil {
			return nil, err
		}
		for _, row := range found {
			entries = append(entries, row[0].Bytes)
		}
	}
	return entries, nil
}

// Has reports whether the rows reflect a server transaction, by its id or also by a snapshot.
func (t Txids) Has(id txid.ID, orBySnapshot bool) (found bool, err error) {
	const find = "select seen from tabstep_seen where collection = ? and not staged and (seen = ? or instr(seen, ':'))"
	for _, name := range t.group {
		err := t.db.Query(find, []table.Value{table.TextValue(name), table.TextValue(id.String())}, func(row table.Row) error {
			snapshot, isSnapshot := txid.ParseSnapshot(row[0].Bytes)
			if !isSnapshot || orBySnapshot && snapshot.Sees(id) {
				found = true
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return found, nil
}

// HasTxid reports whether the collection's rows reflect a server transaction. If it has partitions, it goes by
// the given ones: one must have had the transaction's changes, or all must have been loaded after it.
func (c *Collection) HasTxid(id txid.ID, partitions []string) (bool, error) {
	if !c.Declaration.IsPartitioned() {
		return c.Txids().Has(id, true)
	}
	allSee := len(partitions) > 0
	for _, name := range partitions {
		partition, err := c.FindPartition(name)
		if err != nil {
			return false, err
		}
		hasChanges, err := partition.Txids().Has(id, false)
		if err != nil || hasChanges {
			return hasChanges, err
		}
		if allSee {
			allSee, err = partition.Txids().Has(id, true)
		}
		if err != nil {
			return false, err
		}
	}
	return allSee, nil
}

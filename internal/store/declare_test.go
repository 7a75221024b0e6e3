package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func drafts() table.Spec {
	spec := notes()
	spec.Name, spec.Local, spec.Shape = "drafts", true, ""
	return spec
}

func withColumn(spec table.Spec) table.Spec {
	spec.Columns = append(spec.Columns, table.ColumnSpec{Name: "zone", Type: "text?"})
	return spec
}

// inserting is a write of new rows.
func inserting(id string, spec table.Spec, rows ...table.Row) *wire.Write {
	d, _ := table.Declare(spec)
	return &wire.Write{ID: id, Meta: "null", Edits: []wire.CollectionOps{{Target: wire.TargetOf(d), Ops: upserts(rows...)}}}
}

func (c *client) unsentIDs() []string {
	return c.sql(0, "select id from tabstep_writes where state = 'pending' order by n")
}

func TestVersionsOfTheApp(t *testing.T) {
	for name, want := range map[string]struct {
		version  int64
		again    bool
		outdated bool
	}{
		"a lower one is outdated":             {2, false, true},
		"the same one replaces":               {3, false, false},
		"the same one does not replace again": {3, true, true},
		"a higher one replaces, even again":   {4, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			d := memoryDisk()
			c, first := connect(t, d, DefaultLimits), declaring(notes())
			first.Version = 3
			require.NoError(t, c.ask(first).Error.Err())
			next := declaring(withColumn(notes()))
			next.Version, next.Repeated = want.version, want.again
			assert.Equal(t, want.outdated, c.ask(next).Error.Code == fault.Outdated)

			c.store.Close()
			c = connect(t, d, DefaultLimits)
			assert.Equal(t, want.outdated, len(c.sql(0, "select name from pragma_table_info('notes')")) == 2)
			assert.Equal(t, max(3, want.version), c.store.info.Version)
		})
	}
}

func TestAMigrationMustBeOfTheRowsThatAreStored(t *testing.T) {
	c := connect(t, memoryDisk(), DefaultLimits)
	c.declare(drafts())
	c.must(inserting("a", drafts(), note(1, "one")))
	next := declaring(withColumn(drafts()))
	migrated := func(ids ...int) fault.Code {
		old := c.must(&wire.FindRowsToMigrate{Specs: next.Specs}).RowsToMigrate
		require.Len(t, old, 1)
		m := wire.Migration{Collection: "drafts", Seq: old[0].Seq}
		for _, id := range ids {
			m.Rows = append(m.Rows, upserts(append(note(id, "new"), table.NullValue))...)
		}
		next.Migrations = []wire.Migration{m}
		if len(ids) == 1 {
			c.must(inserting("b", drafts(), note(2, "two")))
		}
		return c.ask(next).Error.Code
	}
	const titles = "select title from drafts order by id"

	assert.Equal(t, fault.MigrationNeeded, c.ask(next).Error.Code)
	assert.Equal(t, fault.MigrationNeeded, migrated(1), "a row that was written meanwhile would be lost")
	assert.Equal(t, fault.MigrationFailed, migrated(1, 1))
	synced := drafts()
	synced.Local = false
	assert.Equal(t, fault.InvalidDeclaration, c.ask(declaring(synced)).Error.Code)
	assert.Equal(t, []string{"one", "two"}, c.sql(0, titles))

	require.Empty(t, c.ask(&wire.Declare{Specs: next.Specs, StopWriters: true}).Error)
	assert.Equal(t, fault.Outdated, c.ask(inserting("c", drafts(), note(3, "three"))).Error.Code)
	assert.Equal(t, []string{"one", "two"}, c.sql(0, titles))
	assert.Empty(t, migrated(1, 2))
	assert.Equal(t, []string{"new", "new"}, c.sql(0, titles))
}

func TestADroppedCollectionKeepsOnlyItsUnsentWrites(t *testing.T) {
	c := withOneNote(t, memoryDisk())
	c.must(inserting("sent", notes(), note(2, "two")))
	c.must(inserting("unsent", notes(), note(3, "three")))
	c.must(&wire.RecordOutcome{ID: "sent", Outcome: wire.Accepted})
	before := c.state

	c.must(&wire.Declare{Drop: []string{"notes", "unknown"}})
	assert.Equal(t, fault.Outdated, c.ask(&wire.Read{Target: before.Target}).Error.Code)
	assert.Equal(t, []string{"unsent"}, c.sql(0, "select id from "+outbox.Name))
	c.notices = nil
	c.must(&wire.Declare{Drop: []string{"notes"}})
	assert.Empty(t, c.notices, "it was dropped twice")

	c.declare(notes())
	assert.Empty(t, c.rows(`{}`))
	assert.Greater(t, c.state.Generation, before.Generation)
	c.must(&wire.RecordOutcome{ID: "unsent", Outcome: wire.Accepted})
	assert.Empty(t, c.sql(0, "select id from "+outbox.Name), "a write waits for a collection that no longer shows it")
}

func TestASealedStoreHasNoUnsentWriteAndTakesNone(t *testing.T) {
	c := withOneNote(t, memoryDisk())
	c.must(inserting("a", notes(), note(2, "two")))
	assert.Equal(t, fault.UnsentWrites, c.ask(&wire.SealForWipe{}).Error.Code)
	c.must(&wire.RecordOutcome{ID: "a", Outcome: wire.Accepted})
	c.must(&wire.SealForWipe{})
	assert.Equal(t, fault.Wiped, c.ask(inserting("b", notes(), note(3, "three"))).Error.Code)
}

func TestAWriteThatIsSentAgainAfterACrashIsMadeOnce(t *testing.T) {
	c := withOneNote(t, memoryDisk())
	made, unmade := inserting("made", notes(), note(2, "two")), inserting("unmade", notes(), note(3, "three"))
	c.must(made)
	made.Repeated, unmade.Repeated = true, true
	c.must(made)
	c.must(unmade)
	assert.Equal(t, []string{"made", "unmade"}, c.unsentIDs())
}

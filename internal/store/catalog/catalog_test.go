package catalog_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wire"
)

func create(d *disk.Disk) (*store.Store, error) { return store.Open(store.Config{Disk: d}) }

func txidsOf(t *testing.T, c *catalog.Collection) []string {
	all, err := c.Txids().All()
	require.NoError(t, err)
	return all
}

func TestARollbackLeavesNothingBehindInMemory(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	errRefused := errors.New("refused")
	err := f.DB.Transaction(func() error {
		c := f.Collection("notes")
		c.Cursor = "ahead"
		require.NoError(t, c.Save())
		assert.Equal(t, "ahead", f.Collection("notes").Cursor)
		return errRefused
	})
	require.ErrorIs(t, err, errRefused)
	assert.Empty(t, f.Collection("notes").Cursor)
}

func TestATargetIsOutdatedUnlessItsDeclarationIsTheStoredOne(t *testing.T) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	identity := f.Collection("notes").Declaration.Identity
	for target, want := range map[wire.Target]fault.Code{
		{Collection: "notes", Identity: identity}: "",
		{Collection: "notes", Identity: "older"}:  fault.Outdated,
		{Collection: "Notes", Identity: identity}: fault.Outdated,
	} {
		_, err := f.Catalog.Target(target)
		assert.Equal(t, want, fault.From(err).Code, "%v", target)
	}
}

func TestInvalidationForgetsCoverageAndPublishedSnapshots(t *testing.T) {
	c := storetest.Open(t, create, storetest.Notes("notes")).Collection("notes")
	cover(t, c, where("eq", "id", "a"))
	require.NoError(t, c.Txids().Add([]string{"10:20:", "21"}))
	require.NoError(t, c.Txids().AddStaged([]string{"30:40:"}))
	require.NoError(t, c.Invalidate())
	assert.Equal(t, wire.State{Target: wire.TargetOf(c.Declaration), Generation: 1, Epoch: 1, Obsolete: true}, c.State())
	assert.Equal(t, "none", reach(t, c, where("eq", "id", "a")))
	assert.Equal(t, []string{"21"}, txidsOf(t, c))
	require.NoError(t, c.Txids().PublishStaged())
	assert.Equal(t, []string{"21", "30:40:"}, txidsOf(t, c))
}

func TestATransactionIsKnownByItsIDOrByASnapshotThatSeesIt(t *testing.T) {
	c := storetest.Open(t, create, storetest.Notes("notes")).Collection("notes")
	require.NoError(t, c.Txids().Add([]string{"10:13:11", "14"}))
	require.NoError(t, c.Txids().AddStaged([]string{"15"}))
	known := func(orBySnapshot bool) (ids []txid.ID) {
		for id := txid.ID(10); id <= 15; id++ {
			has, err := c.Txids().Has(id, orBySnapshot)
			require.NoError(t, err)
			if has {
				ids = append(ids, id)
			}
		}
		return ids
	}
	assert.Equal(t, []txid.ID{14}, known(false))
	assert.Equal(t, []txid.ID{10, 12, 14}, known(true))
}

func TestASnapshotIsForgottenOnceTheServerHasLeftItFarBehind(t *testing.T) {
	c := storetest.Open(t, create, storetest.Notes("notes")).Collection("notes")
	c.Revision.Count = catalog.PruneEvery
	require.NoError(t, c.Txids().Add([]string{"10:20:", "1000"}))
	assert.Equal(t, []string{"10:20:", "1000"}, txidsOf(t, c))
	require.NoError(t, c.Txids().Add([]string{"100000000"}))
	assert.Equal(t, []string{"1000", "100000000"}, txidsOf(t, c))
}

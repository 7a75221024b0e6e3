package store

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/change"
	"github.com/tabstep/tabstep/internal/store/stage"
	"github.com/tabstep/tabstep/internal/store/writes"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A declarer creates, changes, resets and drops collections, within a change.
type declarer struct {
	change   *change.Change
	rebuilds *stage.Rebuilds
}

// declare makes the given declarations the stored ones of their names.
func (dc declarer) declare(m *wire.Declare) error {
	info := &dc.change.Info
	if err := info.CheckVersion(m.Version); err != nil {
		return err
	}
	if m.StopWriters {
		return dc.stopWriters(m.Specs)
	}
	// Were a tab to put its declarations back, two deploys could take turns wiping each other.
	mayReplace := !m.Repeated || m.Version > info.Version
	if m.Version > info.Version {
		info.Version = m.Version
		dc.change.Dirty = true
	}
	for _, spec := range m.Specs {
		d, c, err := findDeclared(dc.change.Catalog, spec)
		switch {
		case err != nil:
		case c == nil:
			err = dc.add(d, spec)
		case !mayReplace && c.Declaration.Identity != d.Identity:
			err = wire.TargetOf(d).Outdated()
		case mayReplace && c.Spec != spec:
			err = dc.migrate(c, d, spec, m.Migrations)
		}
		if err != nil {
			return err
		}
	}
	if !mayReplace {
		return nil
	}
	for _, name := range m.Drop {
		if err := dc.drop(name); err != nil {
			return err
		}
	}
	return nil
}

// add creates a collection. That takes a seq, so that a tab can tell when a file has gone back to before it.
func (dc declarer) add(d *table.Declaration, spec string) error {
	c := dc.change.Catalog.NewCollection(d, spec, dc.change.Info.Version)
	dc.change.AnnounceNew(c)
	return dc.change.Add(c)
}

// findDeclared parses a spec, and finds the collection of its name, if there is one.
func findDeclared(collections *catalog.Catalog, spec string) (*table.Declaration, *catalog.Collection, error) {
	d, err := collections.Parse(spec)
	if err != nil {
		return nil, nil, err
	}
	c, err := collections.FindIgnoringCase(d.Name)
	if c != nil && c.Name() != d.Name {
		return nil, nil, fault.New(fault.InvalidDeclaration, "the collection %q differs only in case from the stored %q; choose another name", d.Name, c.Name())
	}
	return d, c, err
}

// drop leaves an empty local collection behind. Its generation tells the tabs
// that have the old one, however late they ask, and carries on if the name is used again.
func (dc declarer) drop(name string) error {
	const column = "tabstep dropped"
	tombstone := table.Spec{Name: name, Columns: []table.ColumnSpec{{Name: column, Type: "bool"}}, Key: []string{column}, Local: true}
	c, err := dc.change.Catalog.Find(name)
	if c == nil || c.Spec == encodeSpec(tombstone) {
		return err
	}
	if err := dc.redeclareAs(c, tombstone); err != nil {
		return err
	}
	return c.Txids().Clear()
}

func encodeSpec(spec table.Spec) string {
	text, _ := json.Marshal(spec)
	return string(text)
}

// redeclareAs is [declarer.redeclare] for a spec that the store has made itself.
func (dc declarer) redeclareAs(c *catalog.Collection, spec table.Spec) error {
	text := encodeSpec(spec)
	d, err := dc.change.Catalog.Parse(text)
	if err != nil {
		return err
	}
	return dc.redeclare(c, d, text)
}

// redeclare keeps the rows only if they still fit.
func (dc declarer) redeclare(c *catalog.Collection, d *table.Declaration, spec string) (err error) {
	old := c.Declaration
	if c.Life.Stage() == wire.Appending {
		// A later term might lack what the old declaration's table needs to be dropped.
		if err := stage.Of(dc.change, c, dc.rebuilds).DropRebuild(); err != nil {
			return err
		}
	}
	if !keepsRows(old, d) {
		if err := dc.eachPartition(c, (*catalog.Collection).Forget); err != nil {
			return err
		}
	}
	c.Redeclare(d, spec)
	if d.Spec.Local {
		if err := writes.Release(dc.change, c); err != nil {
			return err
		}
	}
	switch {
	case !keepsRows(old, d):
		err = dc.replaceTables(c, old)
	case !slices.Equal(old.Enums(), d.Enums()):
		err = dc.change.Resort(c)
	default:
		err = reindex(c, old)
	}
	switch {
	case err != nil:
		return err
	case d.Identity != old.Identity:
		return dc.reset(c)
	}
	return dc.change.Save(c)
}

func keepsRows(old, d *table.Declaration) bool {
	gainsSource := old.Spec.Local && !d.Spec.Local
	return d.Layout == old.Layout && !gainsSource
}

// reindex applies changed indexes in place.
func reindex(c *catalog.Collection, old *table.Declaration) error {
	if err := c.Table().BuildIndexes(); err != nil {
		return err
	}
	if slices.Equal(c.Declaration.Search, old.Search) {
		return nil
	}
	if err := c.Table().Search().Build(); err != nil || c.Life.Stage() != wire.Replacing {
		return err
	}
	return c.Shadow().Search().Build()
}

// replaceTables leaves a collection with only its unsettled writes, as far as they fit its new columns.
func (dc declarer) replaceTables(c *catalog.Collection, old *table.Declaration) error {
	if err := dc.change.CreateTables(c); err != nil {
		return err
	}
	c.AppVersion = dc.change.Info.Version
	w, err := dc.change.UnlistedWriter(c.Table())
	if err != nil {
		return err
	}
	return w.Refit(old)
}

// resetTarget resets a collection because a tab asks for that.
func (dc declarer) resetTarget(target wire.Target) error {
	c, err := dc.change.Catalog.Target(target)
	if err != nil {
		return err
	}
	if c.Declaration.Spec.Local {
		return fault.New(fault.Unsupported, "%s is local, so there is nothing to load its rows from again", c.Name())
	}
	return dc.reset(c)
}

// eachPartition gives up the stage of each of a collection's partitions, and then visits it.
func (dc declarer) eachPartition(c *catalog.Collection, visit func(*catalog.Collection) error) error {
	partitions, err := c.Partitions()
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		if err := stage.Of(dc.change, partition, dc.rebuilds).Drop(); err != nil {
			return err
		}
		if err := visit(partition); err != nil {
			return err
		}
	}
	return nil
}

// reset starts a new generation. The rows stay until their replacement is published.
func (dc declarer) reset(c *catalog.Collection) error {
	if err := stage.Of(dc.change, c, dc.rebuilds).Drop(); err != nil {
		return err
	}
	if err := c.Reset(); err != nil {
		return err
	}
	c.Generation++
	err := dc.eachPartition(c, func(partition *catalog.Collection) error {
		if err := partition.Reset(); err != nil {
			return err
		}
		return partition.Save()
	})
	if err != nil {
		return err
	}
	if c.Declaration.Spec.Local {
		c.Life.Apply(catalog.LoadEnded, catalog.Completed)
	}
	dc.change.Announce(c, wire.Part{Effect: wire.WasReset})
	return dc.change.Save(c)
}

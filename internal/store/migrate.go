package store

import (
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A local collection's rows exist nowhere else. When they no longer fit its declaration, the page
// makes new ones of them, and declares again with those.

// wouldLoseRows reports whether declaring a collection anew would lose rows that exist nowhere else.
func wouldLoseRows(c *catalog.Collection, d *table.Declaration) (bool, error) {
	if c == nil || !c.Declaration.Spec.Local || keepsRows(c.Declaration, d) {
		return false, nil
	}
	return c.Table().DB.Exists("select 1 from " + c.Table().Quoted() + " limit 1")
}

// eachToMigrate visits the collections that need a migration to be declared by these specs.
func eachToMigrate(collections *catalog.Catalog, specs []string, visit func(*catalog.Collection) error) error {
	for _, spec := range specs {
		d, c, err := findDeclared(collections, spec)
		if err != nil {
			return err
		}
		needsMigration, err := wouldLoseRows(c, d)
		if err != nil {
			return err
		}
		if !needsMigration {
			continue
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

// findRowsToMigrate returns the rows that the page must migrate.
func findRowsToMigrate(collections *catalog.Catalog, m *wire.FindRowsToMigrate) (all []wire.RowsToMigrate, err error) {
	err = eachToMigrate(collections, m.Specs, func(c *catalog.Collection) error {
		old := wire.RowsToMigrate{Spec: c.Spec, Version: c.AppVersion, Seq: c.Seq}
		err := c.Table().DB.Query("select * from "+c.Table().Quoted(), nil, func(row table.Row) error {
			old.Rows = old.Rows.Append(table.Op{Verb: table.Upsert, Row: row})
			return nil
		})
		all = append(all, old)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// migrate declares a collection anew. Local rows go only for a migration that was made of
// those very rows: a tab on the old declaration may have written since.
func (dc declarer) migrate(c *catalog.Collection, d *table.Declaration, spec string, migrations []wire.Migration) error {
	needsMigration, err := wouldLoseRows(c, d)
	if err != nil {
		return err
	}
	if !needsMigration {
		return dc.redeclare(c, d, spec)
	}
	if !d.Spec.Local {
		return fault.New(fault.InvalidDeclaration, "%s is stored as a local collection, whose rows a source would replace; give the synced one another name", d.Name)
	}
	i := slices.IndexFunc(migrations, func(m wire.Migration) bool { return m.Collection == d.Name && m.Seq == c.Seq })
	if i < 0 {
		return fault.New(fault.MigrationNeeded, "the stored rows of %s do not fit its declaration", d.Name)
	}
	if err := dc.redeclare(c, d, spec); err != nil {
		return err
	}
	w, err := dc.change.UnlistedWriter(c.Table())
	if err != nil {
		return err
	}
	return migrations[i].Rows.Each(len(d.Columns), func(op table.Op) error {
		earlier, err := w.Rows.Get(op.Row)
		if err != nil {
			return err
		}
		if earlier.Verb == table.Upsert {
			return fault.New(fault.MigrationFailed, "migrate() gave two rows of %s the key %s; the stored rows are as they were", d.Name, d.ShowKey(op.Row))
		}
		return w.Rows.Put(op)
	})
}

// stopWriters gives each collection that needs a migration an identity that no tab has, and keeps its rows.
func (dc declarer) stopWriters(specs []string) error {
	return eachToMigrate(dc.change.Catalog, specs, func(c *catalog.Collection) error {
		held := c.Declaration.Spec
		held.Shape = "held for a migration"
		return dc.redeclareAs(c, held)
	})
}

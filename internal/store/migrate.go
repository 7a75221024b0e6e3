package store

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// wouldLose reports whether declaring a collection anew would lose rows that exist nowhere else.
func (s *Store) wouldLose(c *collection, d *table.Declaration) (bool, error) {
	if c == nil || !c.d.Spec.Local || keepsRows(c.d, d) {
		return false, nil
	}
	some, err := s.db.rows("select 1 from " + quote(d.Name) + " limit 1")
	return len(some) > 0, err
}

// unfit returns the rows that the page must migrate.
func (s *Store) unfit(m *wire.Unfit) (all []wire.OldRows, err error) {
	for _, spec := range m.Specs {
		d, c, err := s.stored(spec)
		if err != nil {
			return nil, err
		}
		if loses, err := s.wouldLose(c, d); err != nil {
			return nil, err
		} else if !loses {
			continue
		}
		old := wire.OldRows{Spec: c.spec, Version: c.Version, Seq: c.Seq}
		err = s.db.query("select * from "+quote(d.Name), nil, func(row table.Row) error {
			old.Rows = old.Rows.Append(table.Op{Verb: table.Upsert, Row: row})
			return nil
		})
		if all = append(all, old); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// migrate declares a collection anew. Local rows go only for a migration that was made of
// those very rows: a tab on the old declaration may have written since.
func (ch *change) migrate(c *collection, d *table.Declaration, spec string, migrations []wire.Migration) error {
	loses, err := ch.wouldLose(c, d)
	i := slices.IndexFunc(migrations, func(m wire.Migration) bool { return m.Collection == d.Name && m.Seq == c.Seq })
	switch {
	case err != nil:
		return err
	case loses && !d.Spec.Local:
		return fault.New(fault.InvalidDeclaration, "%s is stored as a local collection, whose rows a source would replace; give the synced one another name", d.Name)
	case loses && i < 0:
		return fault.New(fault.MigrationNeeded, "the stored rows of %s do not fit its declaration", d.Name)
	}
	if err := ch.redeclare(c, d, spec); err != nil || !loses {
		return err
	}
	w, err := ch.writer(c.table(), unseen)
	if err != nil {
		return err
	}
	return migrations[i].Rows.Each(len(d.Columns), func(op table.Op) error {
		switch earlier, err := w.shown(op.Row); {
		case err != nil:
			return err
		case earlier.Verb == table.Upsert:
			return fault.New(fault.MigrationFailed, "migrate() gave two rows of %s the key %s; the stored rows are as they were", d.Name, d.ShowKey(op.Row))
		}
		return w.put(op)
	})
}

// hold gives each collection that needs a migration an identity that no tab has, and keeps its rows.
func (ch *change) hold(specs []string) error {
	for _, spec := range specs {
		d, c, err := ch.stored(spec)
		if err != nil {
			return err
		}
		if loses, err := ch.wouldLose(c, d); err != nil {
			return err
		} else if !loses {
			continue
		}
		held := c.d.Spec
		held.Shape = "held for a migration"
		text, _ := json.Marshal(held)
		if d, err = ch.declaration(string(text)); err == nil {
			err = ch.redeclare(c, d, string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package store

import (
	"cmp"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// declare makes the given declarations the stored ones of their names.
func (ch *change) declare(m *wire.Declare) error {
	for _, spec := range m.Specs {
		d, err := ch.declaration(spec)
		if err != nil {
			return err
		}
		// SQLite's table names ignore case.
		found, err := ch.collections("where name = ? collate nocase", table.TextValue(d.Name))
		switch {
		case err != nil:
		case len(found) == 0:
			err = ch.add(d, spec)
		case found[0].d.Name != d.Name:
			err = fault.New(fault.InvalidDeclaration, "the collection %q differs only in case from the stored %q; choose another name", d.Name, found[0].d.Name)
		case found[0].spec != spec:
			err = ch.redeclare(found[0], d, spec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (ch *change) add(d *table.Declaration, spec string) error {
	c := &collection{d: d, spec: spec, Generation: 1, Loaded: d.Spec.Local, Whole: d.Spec.Local}
	if err := ch.createTable(c); err != nil {
		return err
	}
	return ch.save(c)
}

func (ch *change) redeclare(c *collection, d *table.Declaration, spec string) (err error) {
	old := c.d
	if old.Spec.Local && (!d.Spec.Local || d.Layout != old.Layout) {
		if some, err := ch.db.rows("select 1 from " + quote(d.Name) + " limit 1"); err != nil || len(some) > 0 {
			return cmp.Or(err, fault.New(fault.InvalidDeclaration, "%s has local rows, which this declaration would lose", d.Name))
		}
	}
	if c.d, c.spec = d, spec; d.Spec.Local {
		if err := ch.disown(c); err != nil {
			return err
		}
	}
	if d.Layout == old.Layout && (d.Spec.Local || !old.Spec.Local) {
		err = ch.reindex(c, old)
	} else if err = ch.createTable(c); err == nil {
		err = ch.refitOps(c.table(), old)
	}
	switch {
	case err != nil:
		return err
	case d.Identity != old.Identity:
		return ch.reset(c)
	}
	return ch.save(c)
}

// reindex applies changed indexes in place.
func (ch *change) reindex(c *collection, old *table.Declaration) error {
	if err := ch.buildIndexes(c.table(), allIndexes); err != nil || slices.Equal(c.d.Search, old.Search) {
		return err
	}
	if err := ch.buildSearch(c.table()); err != nil || c.Stage != wire.Replacing {
		return err
	}
	return ch.buildSearch(c.shadow())
}

// reset starts a new generation. The rows stay until their replacement is published.
func (ch *change) reset(c *collection) error {
	if err := ch.dropStage(c); err != nil {
		return err
	}
	if err := ch.voidCoverage(c); err != nil {
		return err
	}
	c.Generation++
	c.Cursor, c.Obsolete, c.Loaded, c.Partial = "", true, false, false
	if c.d.Spec.Local {
		c.Obsolete, c.Loaded, c.Whole = false, true, true
	}
	ch.announce(c, wire.Notice{Effect: wire.WasReset})
	return ch.save(c)
}

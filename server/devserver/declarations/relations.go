package declarations

import (
	"cmp"
	"fmt"
	"slices"
)

// A reference is a foreign key between two declared tables.
type reference struct {
	child, parent *collection
	key           foreignKey
	// pairs has the app's names, and leads from the child's columns to the parent's.
	pairs []pair
}

// A relation is one entry of a collection's relations.
type relation struct {
	name string
	// plainName is the name that it would like, and longName the one that it takes if that is contested.
	plainName, longName string
	kind                relationKind
	target              *collection
	isMany, cascade     bool
	// mayLackParent is true if a row of the target can exist before the row that it refers to.
	mayLackParent bool
	on            []pair
	// junction and to are set for a relation of the kind throughJunction.
	junction *collection
	to       []pair
}

// A relationKind says where a relation leads. An earlier kind has the first choice of names.
type relationKind int

const (
	toParent        relationKind = iota // The row that a foreign key refers to.
	toChildren                          // The rows whose foreign key refers to this one.
	throughJunction                     // The rows that a junction table links to this one.
)

// addRelations gives the collections a relation in each direction of each foreign key among them, and one across each
// junction.
func addRelations(collections []*collection, naming Naming) {
	for _, child := range collections {
		references := referencesOf(child, collections)
		for _, r := range references {
			r.addToParent()
			r.addToChildren()
			for _, onward := range references {
				if isJunction(r, onward) {
					r.addThroughJunction(onward)
				}
			}
		}
	}
	for _, c := range collections {
		c.nameRelations(naming)
	}
}

// referencesOf returns a table's foreign keys to declared tables, each once. One that no relation can follow becomes a note.
func referencesOf(child *collection, collections []*collection) (references []*reference) {
	for _, key := range child.table.ForeignKeys {
		i := slices.IndexFunc(collections, func(c *collection) bool { return c.table.Name == key.Parent })
		if i < 0 {
			continue
		}
		r, err := newReference(child, collections[i], key)
		if err != nil {
			child.notes = append(child.notes, fmt.Sprintf("The foreign key %s has no relation: %s.", quote(key.Name), err))
			continue
		}
		twin := slices.IndexFunc(references, func(other *reference) bool {
			return other.parent == r.parent && slices.Equal(other.pairs, r.pairs)
		})
		if twin < 0 {
			references = append(references, r)
		} else if key.Cascades {
			references[twin].key.Cascades = true
		}
	}
	return references
}

// storedAs has the types that are stored as another is, and so can be joined to it. web/src/schema/relations.ts checks the same.
var storedAs = map[string]string{"int2": "int8", "int4": "int8", "varchar": "text", enumScalar: "text"}

func (f *field) storedType() string { return cmp.Or(storedAs[f.scalar], f.scalar) }

// newReference fails if tabstep cannot join by the key's columns.
func newReference(child, parent *collection, key foreignKey) (*reference, error) {
	r := &reference{child: child, parent: parent, key: key}
	for _, p := range key.Pairs {
		ours, hasOurs := child.field(p.From)
		theirs, hasTheirs := parent.field(p.To)
		switch {
		case !hasOurs || !hasTheirs:
			return nil, fmt.Errorf("%s or the column that it refers to is left out", quote(p.From))
		case ours.column.Array || !ours.ordered:
			return nil, fmt.Errorf("%s is an array or JSON", quote(p.From))
		case ours.storedType() != theirs.storedType():
			return nil, fmt.Errorf("%s is %s here, and refers to %s", quote(p.From), ours.scalar, theirs.scalar)
		case slices.ContainsFunc(r.pairs, func(earlier pair) bool { return earlier.From == ours.name }):
			return nil, fmt.Errorf("it lists %s twice", quote(p.From))
		}
		r.pairs = append(r.pairs, pair{From: ours.name, To: theirs.name})
	}
	return r, nil
}

func (r *reference) addToParent() {
	role, parent := r.role(), singular(r.parent.table.Table)
	r.child.addRelation(relation{kind: toParent, plainName: role, longName: role + "_" + parent, target: r.parent, on: r.pairs})
}

func (r *reference) addToChildren() {
	children, role := r.child.table.Table, r.role()
	many := relation{
		kind: toChildren, plainName: children, longName: children + "_by_" + role,
		target: r.child, on: reversed(r.pairs),
		isMany: true, cascade: r.key.Cascades, mayLackParent: !r.key.Validated,
	}
	if r.child == r.parent {
		many.plainName = many.longName
		if role == "parent" {
			many.plainName = "children"
		}
	}
	if r.isUnique() {
		child := singular(children)
		one := relation{kind: toChildren, plainName: child, longName: child + "_by_" + role, target: r.child, on: many.on}
		if r.child == r.parent {
			one.plainName = one.longName
		}
		r.parent.addRelation(one)
		if !r.key.Cascades {
			return
		}
		// Only a many can cascade. The suffix keeps it from contesting the name of the one.
		many.plainName = one.plainName + "_rows"
		many.longName = one.longName + "_rows"
	}
	r.parent.addRelation(many)
}

// addThroughJunction relates r's parent to onward's, by way of the child that they share.
func (r *reference) addThroughJunction(onward *reference) {
	name := onward.parent.table.Table
	if r.parent == onward.parent {
		name = onward.role() + "_" + name
	}
	r.parent.addRelation(relation{
		kind: throughJunction, plainName: name, longName: name + "_through_" + r.child.table.Table,
		target: onward.parent, isMany: true, mayLackParent: !r.key.Validated,
		on: reversed(r.pairs), junction: r.child, to: onward.pairs,
	})
}

func (c *collection) addRelation(r relation) { c.relations = append(c.relations, &r) }

// serverColumns returns Postgres's names for the child's columns.
func (r *reference) serverColumns() (names []string) {
	for _, p := range r.key.Pairs {
		names = append(names, p.From)
	}
	return names
}

// isUnique reports whether a parent has one child at most.
func (r *reference) isUnique() bool {
	return slices.ContainsFunc(r.child.table.UniqueKeys, func(key []string) bool { return containsAll(r.serverColumns(), key) })
}

// isJunction reports whether a table has one row at most for each pair of two parents, and many for each of them.
func isJunction(a, b *reference) bool {
	both := slices.Concat(a.serverColumns(), b.serverColumns())
	isPairKey := func(key []string) bool { return containsAll(both, key) }
	return !a.isUnique() && !b.isUnique() && slices.ContainsFunc(a.child.table.UniqueKeys, isPairKey)
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func reversed(pairs []pair) []pair {
	back := make([]pair, len(pairs))
	for i, p := range pairs {
		back[i] = pair{From: p.To, To: p.From}
	}
	return back
}

package table

import "slices"

// A RelationSpec is what the store needs to know of a relation. For one through a junction, it leads to the junction.
type RelationSpec struct {
	Collection string       `json:"collection"`
	Join       []ColumnPair `json:"join"`
	Many       bool         `json:"many,omitempty"`
	// Cascade hides the related rows of a row while its delete is unsettled.
	Cascade bool `json:"cascade,omitempty"`
	// NoForeignKey is true if the server may have related rows before a row is inserted.
	NoForeignKey bool `json:"noForeignKey,omitempty"`
}

// startsFromKey reports whether a relation's first columns are the key, and no others.
func (d *Declaration) startsFromKey(relation RelationSpec) bool {
	var from []string
	for _, pair := range relation.Join {
		from = append(from, pair.From)
	}
	return hasAll(from, d.Spec.Key) && hasAll(d.Spec.Key, from)
}

// ForeignKeys returns the relations whose rows refer to this collection's, so that a new row has
// none on the server. A key that leads to one other row may be borrowed from that, and be in use already.
func (d *Declaration) ForeignKeys() (referring []RelationSpec) {
	for _, relation := range d.Spec.Relations {
		if !d.startsFromKey(relation) || relation.NoForeignKey {
			continue
		}
		if !relation.Many {
			return nil
		}
		referring = append(referring, relation)
	}
	return referring
}

// IsForeignKey reports whether a join is that of one of its source's [Declaration.ForeignKeys].
func (j Join) IsForeignKey() bool {
	return slices.ContainsFunc(j.source.ForeignKeys(), func(relation RelationSpec) bool {
		return relation.Collection == j.target.Name && slices.Equal(relation.Join, j.pairs)
	})
}

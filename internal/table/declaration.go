package table

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/sorting"
)

// A Spec is a collection as the app declared it. The file stores it as JSON.
type Spec struct {
	Name    string       `json:"name"`
	Columns []ColumnSpec `json:"columns"`
	Key     []string     `json:"key"`
	Indexes [][]string   `json:"indexes,omitempty"`
	// Search lists the columns that are indexed as full text.
	Search []string `json:"search,omitempty"`
	// Local is true if there is no source, so that the rows exist nowhere else.
	Local bool `json:"local,omitempty"`
	// Shape identifies where the rows come from. A cursor is good for one shape only.
	Shape string `json:"shape"`
	// Relations has those that start from the collection.
	Relations []RelationSpec `json:"relations,omitempty"`
	// Group names the collections of its atomic group, sorted, if it is in one.
	Group []string `json:"group,omitempty"`
	// PartitionBy lists the columns whose values each have a source of their own.
	PartitionBy []string `json:"partitionBy,omitempty"`
	// KeepFor is how many milliseconds unused rows are kept. Without it they are kept for ever.
	KeepFor *int64 `json:"keepFor,omitempty"`
	// ServerSet lists the columns whose values are never uploaded. Those of the key are temporary until the server has set them.
	ServerSet []string `json:"serverSet,omitempty"`
	// KeyRefs lists the columns that can hold a temporary key: the collection's own, and those that relations tie to any.
	KeyRefs []KeyRef `json:"keyRefs,omitempty"`
}

// A KeyRef says that a column can hold the values of a key column that the server sets.
type KeyRef struct {
	Column string `json:"column"`
	// Collection and KeyColumn name that key column.
	Collection string `json:"collection"`
	KeyColumn  string `json:"keyColumn"`
}

// A ColumnSpec is one column of a declaration.
type ColumnSpec struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Collation is "C" where the server sorts this text by its bytes, as tabstep does.
	Collation string `json:"collation,omitempty"`
	// Labels makes a text column an enum, which sorts in their order.
	Labels []string `json:"labels,omitempty"`
}

// A Column is a checked [ColumnSpec].
type Column struct {
	Name string
	Type Type
	// Portable is true if a server sorts the column as tabstep does.
	Portable bool
}

// A Declaration is a checked [Spec]. Its columns are sorted by name, so the order
// in which an app lists them never matters.
type Declaration struct {
	Spec    Spec
	Name    string
	Columns []Column
	Key     []int
	Indexes [][]int
	Search  []int
	// PartitionBy is in the order of the columns.
	PartitionBy []int
	// Layout changes when stored rows stop fitting: with the columns, the key or the partition columns.
	Layout string
	// Identity changes with the layout, the shape, the group, a collation, an enum or the columns that the server
	// sets, and then the collection resets.
	Identity string
	// declared holds the positions of the columns in the order of the spec.
	declared []int
}

// Declare checks a spec. The page has already checked it, with more helpful messages. This check protects the store,
// which also reads specs from its file and from other tabs.
func Declare(spec Spec) (*Declaration, error) {
	if err := checkNames(spec); err != nil {
		return nil, err
	}
	return declare(spec)
}

// DeclareOwn declares a collection of tabstep's own, under a name that no app can have.
func DeclareOwn(spec Spec) *Declaration {
	d, err := declare(spec)
	if err != nil {
		panic(err)
	}
	return d
}

func declare(spec Spec) (*Declaration, error) {
	d := &Declaration{Spec: spec, Name: spec.Name}
	for _, c := range spec.Columns {
		t, ok := ParseType(c.Type)
		if !ok {
			return nil, fault.New(fault.InvalidDeclaration, "%s.%s has the unknown type %q", d.Name, c.Name, c.Type)
		}
		portable := !t.Textual() || c.Collation == "C"
		if len(c.Labels) > 0 {
			if t.Name != "text" {
				return nil, fault.New(fault.InvalidDeclaration, "%s.%s is %s, and cannot have labels", d.Name, c.Name, t)
			}
			t = t.asEnum(c.Labels)
			portable = false
		}
		d.Columns = append(d.Columns, Column{c.Name, t, portable})
	}
	sorting.By(d.Columns, func(a, b Column) int { return strings.Compare(a.Name, b.Name) })
	for _, c := range spec.Columns {
		i, _ := d.Column(c.Name)
		d.declared = append(d.declared, i)
	}

	var err error
	d.Key, err = d.sortableColumns(spec.Key)
	if err != nil {
		return nil, err
	}
	for _, i := range d.Key {
		if c := d.Columns[i]; c.Type.Nullable {
			return nil, fault.New(fault.InvalidDeclaration, "the key column %s.%s cannot be nullable", d.Name, c.Name)
		}
	}
	for _, names := range spec.Indexes {
		index, err := d.sortableColumns(names)
		if err != nil {
			return nil, err
		}
		d.Indexes = append(d.Indexes, index)
	}
	for _, name := range spec.Search {
		column, err := d.Column(name)
		if err != nil {
			return nil, err
		}
		d.Search = append(d.Search, column)
	}
	if len(d.Search) > 0 && d.RowID() == "" {
		return nil, fault.New(fault.InvalidDeclaration, "%s cannot be searched while it has columns named rowid, _rowid_ and oid; rename one", d.Name)
	}
	d.PartitionBy, err = d.partitionColumns(spec.PartitionBy)
	if err != nil {
		return nil, err
	}
	layout := []any{d.Key}
	if d.IsPartitioned() {
		layout = append(layout, d.PartitionBy)
	}
	// The identity includes the collations, because the record of which rows are loaded holds only
	// under the collations that it was planned with.
	identity := []any{spec.Shape, spec.Local}
	for _, c := range d.Columns {
		layout = append(layout, c.Name, c.Type.String(), c.Type.Nullable)
		identity = append(identity, c.Portable)
	}
	// Collections that were synced apart stand at different positions, so a new group loads them again.
	if len(spec.Group) > 0 {
		identity = append(identity, spec.Group)
	}
	// The store makes a write's body by the stored declaration, so tabs must agree on what that leaves out.
	for column := range d.Columns {
		if d.IsServerSet(column) {
			identity = append(identity, column)
		}
	}
	if enums := d.Enums(); enums != nil {
		identity = append(identity, enums)
	}
	d.Layout = digest(layout)
	d.Identity = digest(append(identity, d.Layout))
	return d, nil
}

// checkNames refuses what SQLite cannot name, and the names of the file's own tables,
// which a collection would otherwise replace.
func checkNames(spec Spec) error {
	unusable := func(name string) bool { return name == "" || strings.Contains(name, "\x00") }
	lowerName := strings.ToLower(spec.Name)
	reserved := strings.HasPrefix(lowerName, "tabstep_") || strings.HasPrefix(lowerName, "sqlite_")
	if unusable(lowerName) || reserved {
		return fault.New(fault.InvalidDeclaration, "a collection cannot be named %q", spec.Name)
	}
	seen := map[string]bool{}
	for _, c := range spec.Columns {
		name := strings.ToLower(c.Name)
		switch {
		case unusable(name):
			return fault.New(fault.InvalidDeclaration, "a column of %s cannot be named %q", spec.Name, c.Name)
		case seen[name]:
			return fault.New(fault.InvalidDeclaration, "%s has two columns named %q, ignoring case", spec.Name, c.Name)
		}
		seen[name] = true
	}
	return nil
}

// sortableColumns returns the positions of the columns of a key or an index, and checks that each has an order.
func (d *Declaration) sortableColumns(names []string) ([]int, error) {
	if len(names) == 0 {
		return nil, fault.New(fault.InvalidDeclaration, "a key or index of %s names no column", d.Name)
	}
	columns := make([]int, len(names))
	for i, name := range names {
		column, err := d.Column(name)
		switch {
		case err != nil:
			return nil, err
		case !d.Columns[column].Type.Ordered():
			return nil, fault.New(fault.InvalidDeclaration, "a key or index of %s cannot have %q, since JSON has no order", d.Name, name)
		case slices.Contains(columns[:i], column):
			return nil, fault.New(fault.InvalidDeclaration, "a key or index of %s lists %q twice", d.Name, name)
		}
		columns[i] = column
	}
	return columns, nil
}

func digest(parts any) string {
	text, _ := json.Marshal(parts)
	h := fnv.New64a()
	h.Write(text)
	return strconv.FormatUint(h.Sum64(), 36)
}

// GroupNames returns the collections of its atomic group, or its own name alone.
func (d *Declaration) GroupNames() []string {
	if len(d.Spec.Group) == 0 {
		return []string{d.Name}
	}
	return d.Spec.Group
}

// Column returns the position of the named column.
func (d *Declaration) Column(name string) (int, error) {
	if i := slices.IndexFunc(d.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i, nil
	}
	return 0, fault.New(fault.UnknownColumn, "%s has no column %q", d.Name, name)
}

// IsServerSet reports whether the server sets a column.
func (d *Declaration) IsServerSet(column int) bool {
	return slices.Contains(d.Spec.ServerSet, d.Columns[column].Name)
}

// RowID returns a name for SQLite's row number that no column has taken, if there is one.
func (d *Declaration) RowID() string {
	for _, name := range []string{"rowid", "_rowid_", "oid"} {
		if !slices.ContainsFunc(d.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) }) {
			return name
		}
	}
	return ""
}

// OrderedColumn is like [Declaration.Column] for a column that will be compared.
func (d *Declaration) OrderedColumn(name string) (int, error) {
	i, err := d.Column(name)
	if err == nil && !d.Columns[i].Type.Ordered() {
		err = fault.New(fault.InvalidQuery, "%s.%s is %s, which cannot be compared or sorted", d.Name, name, d.Columns[i].Type)
	}
	return i, err
}

package pg

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Type is a column's type.
type Type struct {
	// Name is the catalogue name ("int4", never "integer"); for an array, its element's.
	Name string
	// Modifiers are the numbers in varchar(8) or numeric(8,2).
	Modifiers []int
	Dims      int
	Nullable  bool
	// Fields restricts an interval, as in "DAY TO SECOND".
	Fields string `json:",omitempty"`
	// ArrayName, such as "_text", is set for an array whose dimensions the catalogue
	// has not recorded, as in a partition or a table made with LIKE or AS. Dims is then 1.
	ArrayName string `json:",omitempty"`
	// Kind and TypeMod are the catalogue's typtype and atttypmod. Kind is empty unless the type came from Postgres.
	Kind    string `json:",omitempty"`
	TypeMod int32  `json:",omitempty"`
}

var typeSyntax = regexp.MustCompile(`^([a-z_]\w*(?: [a-z]+)*)(?:\((\d{1,8})(?:, ?(\d{1,4}))?\))?((?:\[\])*)(\?)?$`)

var typeAliases = map[string]string{
	"boolean": "bool", "smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8",
	"real": "float4", "float": "float8", "double precision": "float8", "decimal": "numeric",
	"character varying": "varchar", "character": "bpchar", "char": "bpchar",
	"timestamp with time zone": "timestamptz", "timestamp without time zone": "timestamp",
	"time with time zone": "timetz", "time without time zone": "time",
}

// CatalogueName turns SQL's name for a type into Postgres's own.
func CatalogueName(name string) string { return cmp.Or(typeAliases[name], name) }

// ParseType reads a declaration such as `int4`, `numeric(8,2)` or `text[]?`.
// Any name will do, since enums are types too. `_text` is `text[]` with an ArrayName.
func ParseType(text string) (Type, error) {
	m := typeSyntax.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return Type{}, fmt.Errorf("%q is not a type: write a Postgres name, then [] for an array, then ? if nullable", text)
	}
	t := Type{Name: CatalogueName(m[1]), Dims: len(m[4]) / len("[]"), Nullable: m[5] != ""}
	if element, ok := strings.CutPrefix(t.Name, "_"); ok && element != "" && t.Dims == 0 {
		t.ArrayName, t.Name, t.Dims = t.Name, element, 1
	}
	for _, digits := range m[2:4] {
		if n, err := strconv.Atoi(digits); err == nil {
			t.Modifiers = append(t.Modifiers, n)
		}
	}
	return t, nil
}

// String returns the declaration that ParseType reads back.
func (t Type) String() string {
	text := cmp.Or(t.ArrayName, t.Name)
	if len(t.Modifiers) > 0 {
		numbers := make([]string, len(t.Modifiers))
		for i, n := range t.Modifiers {
			numbers[i] = strconv.Itoa(n)
		}
		text += "(" + strings.Join(numbers, ",") + ")"
	}
	if t.ArrayName == "" {
		text += strings.Repeat("[]", t.Dims)
	}
	if t.Nullable {
		text += "?"
	}
	return text
}

// wellKnownTypes are the types of Postgres and of its common extensions.
var wellKnownTypes = strings.Fields(`bool int2 int4 int8 float4 float8 numeric money text varchar bpchar char name uuid bytea bit varbit
	date time timetz timestamp timestamptz interval json jsonb jsonpath xml inet cidr macaddr macaddr8 tsvector tsquery
	point line lseg box path polygon circle oid xid xid8 pg_lsn int2vector oidvector regclass
	int4range int8range numrange daterange tsrange tstzrange
	int4multirange int8multirange nummultirange datemultirange tsmultirange tstzmultirange
	citext hstore ltree cube vector halfvec sparsevec geometry geography`)

// IsEnum reports whether the type is an enum. With no catalogue to ask, any name that is not well known is one.
func (t Type) IsEnum() bool {
	if t.Kind != "" {
		return t.Kind == "e"
	}
	return t.Dims == 0 && !slices.Contains(wellKnownTypes, t.Name)
}

// Family groups the types whose values can be compared with each other.
type Family string

// The families. Arrays and all types not listed in Type.Family are Opaque.
const (
	Opaque   Family = ""
	Boolean  Family = "boolean"
	Number   Family = "number"
	String   Family = "text"
	UUID     Family = "uuid"
	DateTime Family = "date or timestamp"
)

// Family returns the type's family.
func (t Type) Family() Family {
	if t.Dims > 0 {
		return Opaque
	}
	switch t.Name {
	case "bool":
		return Boolean
	case "int2", "int4", "int8", "float4", "float8", "numeric":
		return Number
	case "text", "varchar":
		return String
	case "uuid":
		return UUID
	case "date", "timestamp", "timestamptz":
		return DateTime
	}
	return Opaque
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// Relation is a table as the catalogue described it at one moment.
type Relation struct {
	// Table leaves out generated columns, as replication does.
	*pg.Table
	Generated []string
	entry     catalogueEntry
	// attributes matches Table.Columns.
	attributes []attribute
}

// catalogueEntry holds all that must stay the same for a table's logs to stay valid. Its fields, and those of
// attribute, are named in describeSQL.
type catalogueEntry struct {
	OID uint32
	// File changes when the table is truncated or rewritten.
	File                        uint32
	Kind, Persistence, Identity string
	// Membership is the table's row in the publication, or zero.
	Membership uint32
	Key        []string
	Attributes []attribute
}

type attribute struct {
	Number, Dims         int
	Name, TypeName       string
	ArrayName, TypeKind  string
	TypeOID              uint32
	TypeMod              int32
	NotNull, IsGenerated bool
	// Declared and Collation are SQL, which Postgres has quoted.
	Declared, Collation string
	Nondeterministic    bool
	// Labels is here because renaming an enum's label changes rows without a trace in the stream.
	Labels []string
}

const describeSQL = `
	SELECT json_build_object(
		'OID', c.oid::int8, 'File', c.relfilenode::int8,
		'Kind', c.relkind, 'Persistence', c.relpersistence, 'Identity', c.relreplident,
		'Membership', (SELECT r.oid::int8 FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
			WHERE r.prrelid = c.oid AND p.pubname = $3),
		'Key', (SELECT json_agg(a.attname ORDER BY k.place)
			FROM pg_constraint p, unnest(p.conkey) WITH ORDINALITY k(number, place), pg_attribute a
			WHERE p.conrelid = c.oid AND p.contype = 'p' AND a.attrelid = c.oid AND a.attnum = k.number),
		'Attributes', (SELECT json_agg(json_build_object(
				'Number', a.attnum, 'Name', a.attname, 'TypeName', coalesce(e.typname, t.typname),
				'Dims', CASE WHEN e.oid IS NOT NULL THEN greatest(a.attndims, 1) END,
				'ArrayName', CASE WHEN e.oid IS NOT NULL AND a.attndims = 0 THEN t.typname END, 'TypeKind', t.typtype,
				'TypeOID', t.oid::int8, 'TypeMod', a.atttypmod,
				'NotNull', a.attnotnull, 'IsGenerated', a.attgenerated <> '',
				'Declared', format_type(t.oid, a.atttypmod), 'Collation', nullif(a.attcollation, 0)::regcollation::text,
				'Nondeterministic', (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = a.attcollation),
				'Labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = coalesce(e.oid, t.oid))
			) ORDER BY a.attnum)
			FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
			LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
			WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped))
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = $1 AND c.relname = $2`

// querier is the pool or a transaction.
type querier interface {
	QueryRow(context.Context, string, ...any) pgx.Row
}

// Describe reads a table's definition, and refuses one that cannot be replicated.
func (db *DB) Describe(ctx context.Context, name pg.Name) (*Relation, error) {
	return describe(ctx, db.pool, name)
}

func describe(ctx context.Context, q querier, name pg.Name) (*Relation, error) {
	var entry catalogueEntry
	err := q.QueryRow(ctx, describeSQL, name.Schema, name.Table, publication).Scan(&entry)
	isLoggedTable := entry.Kind == "r" && entry.Persistence == "p"
	isSystemTable := name.Schema == "pg_catalog" || name.Schema == "information_schema"
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, fmt.Errorf("table %s does not exist", name)
	case err != nil:
		return nil, classifyError(err)
	case entry.Kind == "p":
		return nil, fmt.Errorf("tabstep-dev does not support partitioned tables such as %s; ask for a partition", name)
	case !isLoggedTable || isSystemTable:
		return nil, fmt.Errorf("%s cannot be replicated: it is a view, a system or unlogged table, or no table", name)
	}
	return newRelation(name, entry)
}

func newRelation(name pg.Name, entry catalogueEntry) (r *Relation, err error) {
	r = &Relation{entry: entry}
	var columns []pg.Column
	var all []int
	for _, a := range entry.Attributes {
		if a.IsGenerated {
			r.Generated = append(r.Generated, a.Name)
			continue
		}
		all = append(all, len(columns))
		columns = append(columns, pg.Column{Name: a.Name, Type: a.columnType(), Nondeterministic: a.Nondeterministic})
		r.attributes = append(r.attributes, a)
	}
	if len(entry.Key) == 0 {
		r.Table = &pg.Table{Name: name, Columns: columns, Key: all, Keyless: true}
		return r, nil
	}
	r.Table, err = pg.NewTable(name, columns, entry.Key)
	return r, err
}

var (
	modifierSyntax = regexp.MustCompile(`-?\d+`)
	fieldsSyntax   = regexp.MustCompile(`^interval ([a-z ]+)`)
)

func (a attribute) columnType() pg.Type {
	t := pg.Type{Name: a.TypeName, Dims: a.Dims, Nullable: !a.NotNull, ArrayName: a.ArrayName, Kind: a.TypeKind, TypeMod: a.TypeMod}
	if _, modifiers, ok := strings.Cut(a.Declared, "("); ok && a.TypeMod >= 0 {
		for _, digits := range modifierSyntax.FindAllString(modifiers, -1) {
			n, _ := strconv.Atoi(digits) // Postgres wrote it
			t.Modifiers = append(t.Modifiers, n)
		}
	}
	if m := fieldsSyntax.FindStringSubmatch(a.Declared); m != nil {
		t.Fields = strings.ToUpper(m[1])
	}
	return t
}

// Equal reports whether two descriptions of a table agree, so that a log made for one is valid for the other.
func (r *Relation) Equal(other *Relation) bool {
	return other != nil && reflect.DeepEqual(r.entry, other.entry)
}

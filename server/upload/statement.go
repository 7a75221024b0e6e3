package upload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// statement builds one statement, in which the table is called target. Its text is made of the names that the app or
// the catalogue lists. All that comes from a client goes into args.
type statement struct {
	writer RowWriter
	types  map[string]columnType
	args   []any
	// err is the first reason that the statement must not be run.
	err error
}

// requirement is a condition on the row, and the refusal of a row that does not meet it.
type requirement struct {
	sql     string
	refusal error
}

func quote(column string) string { return pgx.Identifier{column}.Sanitize() }

func stored(column string) string { return "target." + quote(column) }

func list(columns []string, format func(column string) string) string {
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = format(column)
	}
	return strings.Join(items, ", ")
}

func (s *statement) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *statement) bind(arg any) string {
	s.args = append(s.args, arg)
	return fmt.Sprint("$", len(s.args))
}

// arguments returns what to give pgx after the SQL.
func (s *statement) arguments() []any {
	if s.writer.Text == nil {
		return s.args
	}
	// Text takes its type from its column, so a prepared statement would keep the old type after a migration.
	return append([]any{pgx.QueryExecModeExec}, s.args...)
}

// value returns an expression for a JSON value, in a column's type.
func (s *statement) value(column string, value json.RawMessage) string {
	if s.writer.Text != nil {
		text, err := s.writer.Text(column, value)
		s.fail(err)
		return s.bind(text)
	}
	name, err := json.Marshal(column)
	s.fail(err)
	// The value is not encoded again, because a json column keeps its spelling.
	parameter := s.bind(fmt.Sprintf("{%s:%s}", name, value))
	// Starting from a row of NULLs spares the other columns their domains' checks.
	const convert = `(SELECT %s FROM json_populate_record(ROW((NULL::%s).*)::%[2]s, %s::json))`
	return fmt.Sprintf(convert, quote(column), s.writer.Name, parameter)
}

func (s *statement) target() string {
	if s.writer.Only {
		return "ONLY " + s.writer.Name + " AS target"
	}
	return s.writer.Name + " AS target"
}

func (s *statement) whereKey(key Fields) string {
	values := list(s.writer.Key, func(column string) string { return s.value(column, orNull(key[column])) })
	return fmt.Sprintf(` WHERE (%s) = (%s)`, list(s.writer.Key, stored), values)
}

// settable returns the columns of values that an existing row may be given.
func (s *statement) settable(values Fields) []string {
	return slices.DeleteFunc(sortedNames(values), func(column string) bool { return !slices.Contains(s.writer.Columns, column) })
}

func (s *statement) insert(values Fields) string {
	into := `INSERT INTO ` + s.writer.Name + ` AS target`
	columns := slices.DeleteFunc(sortedNames(values), func(column string) bool { return !s.writer.offers(column) })
	if len(columns) == 0 {
		return into + ` DEFAULT VALUES`
	}
	row := list(columns, func(column string) string { return s.value(column, values[column]) })
	return fmt.Sprintf(`%s (%s) VALUES (%s)`, into, list(columns, quote), row)
}

func (s *statement) upsert(values Fields) string {
	sql := fmt.Sprintf(`%s ON CONFLICT (%s)`, s.insert(values), list(s.writer.Key, quote))
	columns := slices.DeleteFunc(s.settable(values), func(column string) bool { return slices.Contains(s.writer.Key, column) })
	if len(columns) == 0 {
		return sql + ` DO NOTHING`
	}
	return sql + ` DO UPDATE SET ` + list(columns, func(column string) string { return quote(column) + " = excluded." + quote(column) })
}

// update returns "" for an op that sets nothing.
func (s *statement) update(op Op) string {
	columns := slices.Concat(s.settable(op.Values), sortedNames(op.Changes))
	if len(columns) == 0 {
		return ""
	}
	assignments := list(columns, func(column string) string {
		if change, isRelative := op.Changes[column]; isRelative {
			return quote(column) + " = " + s.changed(column, change)
		}
		return quote(column) + " = " + s.value(column, op.Values[column])
	})
	return `UPDATE ` + s.target() + ` SET ` + assignments + s.whereKey(op.Key)
}

func (s *statement) delete(key Fields) string { return `DELETE FROM ` + s.target() + s.whereKey(key) }

// changed returns an expression for a column's value after a relative change.
func (s *statement) changed(column string, change Change) string {
	kind := s.types[column]
	s.fail(change.CheckType(column, kind.name, kind.isArray))
	if s.err != nil {
		return ""
	}
	current := stored(column) + "::" + kind.sql
	operand := s.operand(column, change)
	switch change.Kind {
	case "increment":
		return current + " + " + operand
	case "add":
		const add = `coalesce(%s, '{}') || ARRAY(SELECT element FROM %s
			WHERE (element = ANY (%[1]s)) IS NOT TRUE GROUP BY element ORDER BY min(place))`
		return fmt.Sprintf(add, current, numberedElements(operand))
	case "remove":
		const remove = `CASE WHEN %s IS NOT NULL THEN ARRAY(SELECT element FROM %s
			WHERE (element = ANY (%s)) IS NOT TRUE ORDER BY place) END`
		return fmt.Sprintf(remove, current, numberedElements(current), operand)
	}
	return fmt.Sprintf(`(%s || %s)::%s`, storedObject(column), operand, kind.sql)
}

// operand binds a change's value. Its type has no modifier and no domain, since those limit only the result: a column
// that must be positive can be incremented by -1.
func (s *statement) operand(column string, change Change) string {
	cast := "::" + s.types[column].sql
	switch change.Kind {
	case "merge":
		return s.bind(string(change.Value)) + "::jsonb"
	case "increment":
		return s.bind(scalarText(change.Value)) + cast
	}
	return s.bind(arrayText(change.Value)) + cast
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayText turns a JSON array of scalars into Postgres's text.
func arrayText(array json.RawMessage) string {
	var elements []json.RawMessage
	_ = json.Unmarshal(array, &elements) // ParseWrite has checked it.
	quoted := make([]string, len(elements))
	for i, element := range elements {
		quoted[i] = `"` + elementEscapes.Replace(scalarText(element)) + `"`
	}
	return "{" + strings.Join(quoted, ",") + "}"
}

func numberedElements(array string) string {
	return fmt.Sprintf(`(SELECT unnest(%s) AS element, generate_subscripts(%[1]s, 1) AS place) AS elements`, array)
}

// storedObject is a JSON column as jsonb, with an empty object for either kind of null.
func storedObject(column string) string {
	return fmt.Sprintf(`coalesce(nullif(%s::jsonb, 'null'), '{}')`, stored(column))
}

// requirements returns what an op's expect and changes need of its row.
func (s *statement) requirements(op Op) (all []requirement) {
	for _, column := range sortedNames(op.Expect) {
		refusal := refusef("the column %q does not have the expected value", column)
		all = append(all, requirement{s.hasValue(column, op.Expect[column]), refusal})
	}
	for _, column := range sortedNames(op.Changes) {
		switch op.Changes[column].Kind {
		case "add", "remove":
			refusal := refusef("the array in the column %q has more than one dimension", column)
			all = append(all, requirement{`coalesce(array_ndims(` + stored(column) + `), 1) = 1`, refusal})
		case "merge":
			refusal := refusef("cannot merge into the column %q, whose value is not an object", column)
			all = append(all, requirement{`jsonb_typeof(` + storedObject(column) + `) = 'object'`, refusal})
		}
	}
	return all
}

func (s *statement) hasValue(column string, expected json.RawMessage) string {
	kind := s.types[column]
	switch {
	case isNull(expected) && isJSONType(kind.name) && !kind.isArray:
		// A browser cannot tell JSON's null from SQL's.
		return `coalesce(json_typeof(` + stored(column) + `::json), 'null') = 'null'`
	case isNull(expected):
		return stored(column) + ` IS NULL`
	case isJSONType(kind.name):
		s.fail(refusef("the JSON column %q can only be expected to be null", column))
		return ""
	}
	return fmt.Sprintf(`%s::%s IS NOT DISTINCT FROM %s::%[2]s`, stored(column), kind.sql, s.value(column, expected))
}

// lockAndTest returns a query that locks a row, and yields an array that says whether it meets each requirement.
func (s *statement) lockAndTest(key Fields, requirements []requirement) string {
	tests := make([]string, len(requirements))
	for i, required := range requirements {
		tests[i] = required.sql
	}
	return fmt.Sprintf(`SELECT ARRAY[%s]::bool[] FROM %s%s FOR NO KEY UPDATE`, strings.Join(tests, ", "), s.target(), s.whereKey(key))
}

// keyValues returns an expression for a JSON array of columns, each in the form that an op's key has.
func (s *statement) keyValues(columns []string) string {
	return `json_build_array(` + list(columns, func(column string) string {
		const isoFormat = `'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'`
		switch s.types[column].name {
		case "int8", "numeric":
			return stored(column) + `::text`
		case "timestamptz":
			return `to_char(` + stored(column) + ` AT TIME ZONE 'UTC', ` + isoFormat + `)`
		}
		return stored(column)
	}) + `)`
}

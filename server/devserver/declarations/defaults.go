package declarations

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// These match a column's default as Postgres prints it. It puts any operator in parentheses, and none of these has one.
var (
	nextValueSQL  = regexp.MustCompile(`^nextval\('(?:[^']|'')*'::regclass\)$`)
	randomUUIDSQL = regexp.MustCompile(`^(gen_random_uuid|\w+\.uuid_generate_v4)\(\)$`)
	nowSQL        = regexp.MustCompile(`^(` + now + `|\(` + now + ` AT TIME ZONE ` + utc + `\)|timezone\(` + utc + `, ` + now + `\))$`)
	constantSQL   = regexp.MustCompile(`^(?:'((?:[^']|'')*)'::[^']*|(true|false|[\d.]+))$`)
)

const (
	now = `((now|transaction_timestamp|statement_timestamp|clock_timestamp)\(\)|(CURRENT_TIMESTAMP|LOCALTIMESTAMP|CURRENT_DATE)(\(\d\))?)`
	utc = `'(utc|UTC)'::text`
)

var (
	integerBits = map[string]int{"int2": 16, "int4": 32, "int8": 64}
	momentTypes = []string{"timestamptz", "timestamp", "date"}
	decimal     = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?$`)
)

// uuidDefault is the name of tabstep's function that makes a random uuid.
const uuidDefault = "uuid"

// setDefault decides who fills the column when an insert into t leaves it out, and what it shows meanwhile.
func (f *field) setDefault(t Table) {
	expression := f.column.Default
	inKey := slices.Contains(t.Key, f.column.Name)
	switch {
	case f.column.Array:
		if text, _ := constantText(expression); text == "{}" {
			f.localDefault = "[]"
		}
	case f.isCounter(t):
		f.serverSet = true
		// tabstep gives a key column a temporary key by itself.
		if !inKey && f.column.NotNull {
			f.localDefault = "0"
		}
	case slices.Contains(momentTypes, f.scalar) && nowSQL.MatchString(expression):
		// There are no temporary keys of these types, so the browser's clock sets one that is in the key.
		f.serverSet = !inKey
		f.localDefault = "() => new Date()"
	case f.scalar == "uuid" && randomUUIDSQL.MatchString(expression):
		f.localDefault = uuidDefault
	default:
		if text, isConstant := constantText(expression); isConstant {
			f.localDefault = f.literal(text)
		}
	}
}

// isCounter reports whether the column is a serial or an identity. A serial that refers to another table is not,
// since its value must be the parent's.
func (f *field) isCounter(t Table) bool {
	refersToParent := slices.ContainsFunc(t.ForeignKeys, func(key foreignKey) bool {
		return len(key.Pairs) == 1 && key.Pairs[0].From == f.column.Name
	})
	isSerial := integerBits[f.scalar] > 0 && nextValueSQL.MatchString(f.column.Default)
	return f.column.Identity || isSerial && !refersToParent
}

// constantText returns the value of an expression that is one literal.
func constantText(expression string) (text string, isConstant bool) {
	match := constantSQL.FindStringSubmatch(expression)
	if match == nil {
		return "", false
	}
	return strings.ReplaceAll(match[1], "''", "'") + match[2], true
}

// literal writes a constant of the field's type as TypeScript. It returns "" if Postgres might store another value.
func (f *field) literal(text string) string {
	switch f.scalar {
	case "bool":
		if text == "true" || text == "false" {
			return text
		}
	case "int2", "int4", "int8":
		number, err := strconv.ParseInt(text, 10, integerBits[f.scalar])
		if err != nil {
			return ""
		}
		if isExact := -1<<53 < number && number < 1<<53; isExact {
			return strconv.FormatInt(number, 10)
		}
		return quote(text)
	case "float4", "float8":
		if decimal.MatchString(text) {
			return text
		}
	case "numeric":
		if decimal.MatchString(text) {
			return quote(text)
		}
	case "jsonb", "json":
		if text == "{}" || text == "[]" {
			return text
		}
	case "text", "varchar", enumScalar:
		// A field with a note is text only for want of a better type.
		if f.note == "" {
			return quote(text)
		}
	}
	return ""
}

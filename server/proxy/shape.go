package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// shape is one entry of SHAPES.
type shape struct {
	Table string `json:"table"`
	Where string `json:"where"`
	// Claims has one entry for each of $1, $2 and so on in Where.
	Claims           []claimPath `json:"claims"`
	Columns          []string    `json:"columns"`
	QueryableColumns []string    `json:"queryable_columns"`
	Partitions       partitions  `json:"partitions"`

	// filter is Where and the partition's equalities, as Electric gets it.
	filter string
}

var shapeName = regexp.MustCompile(`^[\w-]+$`)

func parseShapes(setting string) (map[string]shape, error) {
	var entries map[string]json.RawMessage
	err := json.Unmarshal([]byte(setting), &entries)
	if err != nil || len(entries) == 0 {
		return nil, errors.Join(errors.New(`SHAPES: expected JSON text like {"todos": {"table": "todos", "where": "owner = $1", "claims": ["sub"]}}`), err)
	}
	shapes := map[string]shape{}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var s shape
		decoder := json.NewDecoder(strings.NewReader(string(entries[name])))
		// A misspelt "where" would publish the whole table.
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&s)
		if err == nil {
			err = s.check(name)
		}
		if err == nil {
			s.filter, err = shapeFilter(s.Where, s.Claims)
			s.filter = s.Partitions.narrow(s.filter, len(s.Claims))
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("SHAPES: %q: %w", name, err))
		}
		shapes[name] = s
	}
	return shapes, errors.Join(problems...)
}

func (s shape) check(name string) error {
	givenButEmpty := func(columns []string) bool { return columns != nil && len(columns) == 0 }
	switch {
	case !shapeName.MatchString(name):
		return errors.New("a name has only letters, digits, _ and -")
	case strings.TrimSpace(s.Table) == "":
		return errors.New("table is missing")
	case givenButEmpty(s.Columns), givenButEmpty(s.QueryableColumns):
		return errors.New("a list of columns is empty; leave it out to allow them all")
	}
	for _, column := range s.Columns {
		if s.QueryableColumns != nil && !slices.Contains(s.QueryableColumns, column) {
			return fmt.Errorf("%q is in columns, so it must be in queryable_columns", column)
		}
	}
	return s.Partitions.check()
}

// shapeFilter checks a shape's where, and returns it in a form to which Electric can append a subset.
func shapeFilter(where string, claims []claimPath) (string, error) {
	found, err := scanClause(where)
	if err != nil {
		return "", fmt.Errorf("where %w", err)
	}
	for i, path := range claims {
		if !found.placeholders[fmt.Sprint(i+1)] {
			return "", fmt.Errorf("where has no $%d for the claim %q", i+1, path)
		}
	}
	if len(found.placeholders) > len(claims) {
		return "", fmt.Errorf("where has %d placeholders, but claims has %d entries", len(found.placeholders), len(claims))
	}

	switch {
	case where == "":
		return "", nil
	case found.hasOR:
		// Electric prints the filter again without its outer parentheses, and appends " AND (subset)".
		// Only OR binds more loosely than that AND, and under another AND it keeps its parentheses.
		return parenthesize(where) + " AND true = true", nil
	default:
		// Any other text would be another shape, which every client would have to load again.
		return parenthesize(where), nil
	}
}

// definitionFor returns the parameters that define one user's shape. Claims and a partition's values
// travel as values, never as SQL.
func (s shape) definitionFor(claims map[string]any, rawQuery string) (url.Values, *refusal) {
	definition := url.Values{"table": {s.Table}}
	if s.filter != "" {
		definition.Set("where", s.filter)
	}
	for i, path := range s.Claims {
		text, ok := path.text(claims)
		if !ok {
			return nil, refuse(http.StatusForbidden, "this shape needs the claim %q: a non-empty string, a number, a boolean or a list of those", path)
		}
		definition.Set(fmt.Sprintf("params[%d]", i+1), text)
	}
	values, refused := s.Partitions.valuesIn(rawQuery, claims)
	if refused != nil {
		return nil, refused
	}
	for i, value := range values {
		definition.Set(fmt.Sprintf("params[%d]", len(s.Claims)+i+1), value)
	}
	if s.Columns != nil {
		definition.Set("columns", quoteIdentifiers(s.Columns))
		// A subset that could filter on a hidden column would reveal it, one guess at a time.
		definition.Set("queryable_columns", quoteIdentifiers(s.Columns))
	}
	if s.QueryableColumns != nil {
		definition.Set("queryable_columns", quoteIdentifiers(s.QueryableColumns))
	}
	return definition, nil
}

func quoteIdentifiers(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ",")
}

package proxy

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPartitionValueBytes is far above any id, and keeps Electric's request line within its limit.
const maxPartitionValueBytes = 1024

// partitions has the parameters by which a request chooses one partition of a shape, by their names.
type partitions map[string]partitionParam

// partitionParam is one of them. Its value is only ever compared with a column, so it can only narrow the shape.
type partitionParam struct {
	Column string `json:"column"`
	// Claim, if it is set, has the values that the user may ask for.
	Claim claimPath `json:"claim"`
}

func (p partitions) names() []string { return slices.Sorted(maps.Keys(p)) }

func (p partitions) check() error {
	if p != nil && len(p) == 0 {
		return errors.New("partitions is empty; leave it out")
	}
	for _, name := range p.names() {
		switch {
		case !shapeName.MatchString(name) || slices.Contains(logParams, name) || strings.HasPrefix(name, "subset__"):
			return fmt.Errorf("partitions cannot have a parameter named %q", name)
		case p[name].Column == "":
			return fmt.Errorf(`the partition parameter %q needs a column, as in {"column": "channel_id"}`, name)
		}
	}
	return nil
}

// narrow returns a shape's filter with an equality for each parameter. Their placeholders follow those of the claims.
func (p partitions) narrow(filter string, claimCount int) string {
	var conditions []string
	if filter != "" {
		conditions = append(conditions, filter)
	}
	for i, name := range p.names() {
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quoteIdentifiers([]string{p[name].Column}), claimCount+i+1))
	}
	return strings.Join(conditions, " AND ")
}

// valuesIn returns a request's value for each parameter, in the order of their placeholders.
func (p partitions) valuesIn(rawQuery string, claims map[string]any) (values []string, _ *refusal) {
	if len(p) == 0 {
		return nil, nil
	}
	query, refused := parseQuery(rawQuery)
	if refused != nil {
		return nil, refused
	}
	for _, name := range p.names() {
		value, refused := onlyValue(query, name)
		if refused != nil {
			return nil, refused
		}
		if claim := p[name].Claim; claim != nil && !claim.lists(claims, value) {
			return nil, refuse(http.StatusForbidden, "the token's claim %q does not list the partition that the parameter %q names", claim, name)
		}
		values = append(values, value)
	}
	return values, nil
}

func onlyValue(query url.Values, name string) (string, *refusal) {
	given := query[name]
	if len(given) != 1 {
		return "", refuse(http.StatusBadRequest, "this shape has partitions, and needs the parameter %q once; give it with partitionParams", name)
	}
	value := given[0]
	if len(value) > maxPartitionValueBytes || !utf8.ValidString(value) || strings.Contains(value, "\x00") {
		return "", refuse(http.StatusBadRequest, "the parameter %q must be UTF-8 text of at most %d bytes, with no NUL", name, maxPartitionValueBytes)
	}
	return value, nil
}

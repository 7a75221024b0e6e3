package devserver

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
	"github.com/tabstep/tabstep/electric/devserver/shapes"
)

// shapeRequest is the query string of GET /v1/shape.
type shapeRequest struct {
	table      pg.Name
	definition shapes.Definition
	// offset means nothing when now is set.
	offset shapes.Offset
	now    bool
	// handle is empty when the request starts a log, at -1 or now.
	handle string
	live   bool
	cursor string
}

func invalid(param, format string, args ...any) error {
	return shapes.ParamError{Param: param, Err: fmt.Errorf(format, args...)}
}

// enabled reads a switch as Electric does: anything but false is true.
func enabled(query url.Values, name string) bool {
	return query.Has(name) && query.Get(name) != "false"
}

func parseShapeRequest(query url.Values) (r shapeRequest, err error) {
	if err := refuseUnsupported(query); err != nil {
		return r, err
	}
	if r.table, r.definition, err = parseDefinition(query); err != nil {
		return r, err
	}
	r.live, r.cursor = enabled(query, "live"), query.Get("cursor")
	switch offset := query.Get("offset"); offset {
	case "":
		return r, invalid("offset", "can't be blank")
	case "now":
		r.now = true
	default:
		if r.offset, err = shapes.ParseOffset(offset); err != nil {
			return r, invalid("offset", "%w", err)
		}
	}
	if r.now || r.offset == shapes.Start {
		if r.live {
			return r, invalid("live", "can't be true when offset is %s", query.Get("offset"))
		}
	} else if r.handle = query.Get("handle"); r.handle == "" {
		return r, invalid("handle", "can't be blank unless offset is -1 or now")
	}
	return r, nil
}

// refuseUnsupported names what would otherwise be ignored and give a wrong answer.
func refuseUnsupported(query url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case strings.HasPrefix(name, "subset__"):
			return invalid(name, "tabstep-dev does not support subsets")
		case (name == "live_sse" || name == "experimental_live_sse") && enabled(query, name):
			return invalid(name, "tabstep-dev does not support SSE; use long polling")
		case name == "queryable_columns":
			return invalid(name, "tabstep-dev does not support queryable_columns; use columns")
		}
	}
	return nil
}

func parseDefinition(query url.Values) (table pg.Name, d shapes.Definition, err error) {
	if query.Get("table") == "" {
		return table, d, invalid("table", "can't be blank")
	}
	if table, err = pg.ParseName(query.Get("table")); err != nil {
		return table, d, invalid("table", "%w", err)
	}
	if query.Has("columns") {
		if d.Columns, err = pg.SplitIdentifiers(query.Get("columns"), ","); err != nil {
			return table, d, invalid("columns", "%w", err)
		}
	}
	d.Where = query.Get("where")
	if d.Params, err = numberedParams(query); err != nil {
		return table, d, invalid("params", "%w", err)
	}
	if d.FullReplica, err = choice(query, "replica", "default", "full"); err != nil {
		return table, d, err
	}
	d.ChangesOnly, err = choice(query, "log", "full", "changes_only")
	return table, d, err
}

// choice reports whether a parameter with two values has the one that is not its default.
func choice(query url.Values, name, usual, other string) (bool, error) {
	value := query.Get(name)
	if value != "" && value != usual && value != other {
		return false, invalid(name, "must be %s or %s", usual, other)
	}
	return value == other, nil
}

func numberedParams(query url.Values) ([]string, error) {
	var params []string
	for name := range query {
		if !strings.HasPrefix(name, "params[") {
			continue
		}
		next := fmt.Sprintf("params[%d]", len(params)+1)
		if !query.Has(next) {
			return nil, errors.New("must be numbered from 1 without gaps, but " + next + " is missing")
		}
		params = append(params, query.Get(next))
	}
	return params, nil
}

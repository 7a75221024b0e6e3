package devserver

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
)

// shapeRequest is the parameters of GET or POST /v1/shape.
type shapeRequest struct {
	table      pg.Name
	definition shapes.Definition
	// offset means nothing when now is set.
	offset shapes.Offset
	now    bool
	// handle is empty when the request starts a log, at -1 or now.
	handle string
	live   bool
	// sse implies live.
	sse    bool
	cursor string
	// subset is nil for a read of the log.
	subset *shapes.Subset
}

func invalidParam(param, format string, args ...any) error {
	return shapes.ParamError{Param: param, Err: fmt.Errorf(format, args...)}
}

// boolParam reads a switch as Electric does: anything but false is true.
func boolParam(query url.Values, name string) bool {
	return query.Has(name) && query.Get(name) != "false"
}

func wantsSSE(query url.Values) bool {
	return boolParam(query, "live_sse") || boolParam(query, "experimental_live_sse")
}

func parseShapeRequest(query url.Values) (r shapeRequest, err error) {
	if r.subset, err = parseSubset(query); err != nil {
		return r, err
	}
	if r.table, r.definition, err = parseDefinition(query); err != nil {
		return r, err
	}
	r.live, r.cursor = boolParam(query, "live"), query.Get("cursor")
	if r.sse = wantsSSE(query); r.sse && !r.live {
		return r, invalidParam("live_sse", "can't be true unless live is also true")
	}
	switch offset := query.Get("offset"); offset {
	case "":
		return r, invalidParam("offset", "can't be blank")
	case "now":
		r.now = true
	default:
		if r.offset, err = shapes.ParseOffset(offset); err != nil {
			return r, invalidParam("offset", "%w", err)
		}
	}
	if r.now || r.offset == shapes.Start {
		if r.live {
			return r, invalidParam("live", "can't be true when offset is %s", query.Get("offset"))
		}
	} else if r.handle = query.Get("handle"); r.handle == "" {
		return r, invalidParam("handle", "can't be blank unless offset is -1 or now")
	}
	return r, nil
}

func parseDefinition(query url.Values) (table pg.Name, d shapes.Definition, err error) {
	if query.Get("table") == "" {
		return table, d, invalidParam("table", "can't be blank")
	}
	if table, err = pg.ParseName(query.Get("table")); err != nil {
		return table, d, invalidParam("table", "%w", err)
	}
	if d.Columns, err = columnNames(query, "columns"); err != nil {
		return table, d, err
	}
	if d.Queryable, err = columnNames(query, "queryable_columns"); err != nil {
		return table, d, err
	}
	d.Where = query.Get("where")
	if d.Params, err = numberedParams(query); err != nil {
		return table, d, invalidParam("params", "%w", err)
	}
	if d.FullReplica, err = parseChoice(query, "replica", "default", "full"); err != nil {
		return table, d, err
	}
	d.ChangesOnly, err = parseChoice(query, "log", "full", "changes_only")
	return table, d, err
}

func columnNames(query url.Values, param string) ([]string, error) {
	if !query.Has(param) {
		return nil, nil
	}
	names, err := pg.SplitIdentifiers(query.Get(param), ",")
	if err != nil {
		return nil, invalidParam(param, "%w", err)
	}
	return names, nil
}

// parseChoice reports whether a parameter with two values has the one that is not its default.
func parseChoice(query url.Values, name, usual, other string) (bool, error) {
	value := query.Get(name)
	if value != "" && value != usual && value != other {
		return false, invalidParam(name, "must be %s or %s", usual, other)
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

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
	// offset is unused when now is set, which stands for offset=now.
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
	// fault is what hit the request on arrival, or nil.
	fault *fault
}

func invalidParam(param, format string, args ...any) error {
	return shapes.ParamError{Param: param, Err: fmt.Errorf(format, args...)}
}

// boolParam reads a boolean parameter as Electric does: any value but "false" is true.
func boolParam(query url.Values, name string) bool {
	return query.Has(name) && query.Get(name) != "false"
}

func wantsSSE(query url.Values) bool {
	return boolParam(query, "live_sse") || boolParam(query, "experimental_live_sse")
}

func parseShapeRequest(query url.Values) (r shapeRequest, err error) {
	r.subset, err = parseSubset(query)
	if err != nil {
		return r, err
	}
	r.table, r.definition, err = parseDefinition(query)
	if err != nil {
		return r, err
	}
	r.live = boolParam(query, "live")
	r.cursor = query.Get("cursor")
	r.sse = wantsSSE(query)
	if r.sse && !r.live {
		return r, invalidParam("live_sse", "can't be true unless live is also true")
	}
	switch offset := query.Get("offset"); offset {
	case "":
		return r, invalidParam("offset", "can't be blank")
	case "now":
		r.now = true
	default:
		r.offset, err = shapes.ParseOffset(offset)
		if err != nil {
			return r, invalidParam("offset", "%w", err)
		}
	}
	if r.now || r.offset == shapes.Start {
		if r.live {
			return r, invalidParam("live", "can't be true when offset is %s", query.Get("offset"))
		}
		return r, nil
	}
	r.handle = query.Get("handle")
	if r.handle == "" {
		return r, invalidParam("handle", "can't be blank unless offset is -1 or now")
	}
	return r, nil
}

func parseDefinition(query url.Values) (table pg.Name, d shapes.Definition, err error) {
	if query.Get("table") == "" {
		return table, d, invalidParam("table", "can't be blank")
	}
	table, err = pg.ParseName(query.Get("table"))
	if err != nil {
		return table, d, invalidParam("table", "%w", err)
	}
	d.Columns, err = columnNames(query, "columns")
	if err != nil {
		return table, d, err
	}
	d.Queryable, err = columnNames(query, "queryable_columns")
	if err != nil {
		return table, d, err
	}
	d.Where = query.Get("where")
	d.Params, err = numberedParams(query)
	if err != nil {
		return table, d, invalidParam("params", "%w", err)
	}
	d.FullReplica, err = parseChoice(query, "replica", "default", "full")
	if err != nil {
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

// parseChoice reads a parameter that has two values, and reports whether it is other rather than the default, usual.
func parseChoice(query url.Values, name, usual, other string) (bool, error) {
	value := query.Get(name)
	if value != "" && value != usual && value != other {
		return false, invalidParam(name, "must be %s or %s", usual, other)
	}
	return value == other, nil
}

// numberedParams reads params[1], params[2] and so on.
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

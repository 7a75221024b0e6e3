package devserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/shapes"
)

const subsetPrefix = "subset__"

// subsetParts are the parameters of a subset. The last two are syntax trees that a client may add, and that nothing
// reads.
var subsetParts = []string{"where", "params", "order_by", "limit", "offset", "where_expr", "order_by_expr"}

func wantsSubset(query url.Values) bool {
	return slices.ContainsFunc(subsetParts, func(part string) bool { return query.Has(subsetPrefix + part) })
}

// parseSubset returns nil for a request that has no subset.
func parseSubset(query url.Values) (_ *shapes.Subset, err error) {
	if !wantsSubset(query) {
		return nil, nil
	}
	part := func(name string) string { return query.Get(subsetPrefix + name) }
	subset := &shapes.Subset{Where: part("where"), OrderBy: part("order_by")}
	subset.Params, err = subsetParams(part("params"))
	if err != nil {
		return nil, shapes.SubsetError("params", err)
	}
	subset.Limit, err = parseIntAtLeast(1, part("limit"))
	if err != nil {
		return nil, shapes.SubsetError("limit", err)
	}
	subset.Offset, err = parseIntAtLeast(0, part("offset"))
	if err != nil {
		return nil, shapes.SubsetError("offset", err)
	}
	isPaged := part("limit") != "" || part("offset") != ""
	if isPaged && strings.TrimSpace(subset.OrderBy) == "" {
		return nil, shapes.SubsetError("order_by", errors.New("is required with limit or offset"))
	}
	return subset, nil
}

// parseIntAtLeast reads an optional number, which is zero when absent.
func parseIntAtLeast(least int, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < least) {
		return 0, fmt.Errorf("must be a whole number of at least %d", least)
	}
	return n, nil
}

// subsetParams reads a subset's params. Every value becomes text, and null becomes the empty string, as it does in
// Electric.
func subsetParams(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	var numbered map[string]*stringOrJSON
	if json.Unmarshal([]byte(text), &numbered) != nil {
		return nil, errors.New(`must be a JSON object such as {"1":"open"}`)
	}
	params := make([]string, len(numbered))
	for i := range params {
		value, ok := numbered[strconv.Itoa(i+1)]
		if !ok {
			return nil, fmt.Errorf("must be numbered from 1 without gaps, but %d is missing", i+1)
		}
		if value != nil {
			params[i] = string(*value)
		}
	}
	return params, nil
}

// subsetResponse answers a subset. The caller has read offset before this query runs, so every change that the rows
// lack comes after offset in the log.
func subsetResponse(ctx context.Context, active activeShape, subset shapes.Subset, offset shapes.Offset) response {
	rows, snapshot, err := active.querySubset(ctx, subset)
	if errors.Is(err, shapes.ErrTableChanged) {
		return mustRefetch("")
	}
	if err != nil {
		return errorResponse(err)
	}
	return response{status: http.StatusOK, body: active.shape.SubsetJSON(rows, snapshot), changes: len(rows), header: http.Header{
		"Content-Type":      {"application/json; charset=utf-8"},
		"Cache-Control":     {"no-cache"},
		"Electric-Handle":   {active.handle},
		"Electric-Offset":   {offset.String()},
		"Electric-Schema":   {active.shape.SchemaHeader()},
		"Electric-Snapshot": {"true"},
	}}
}

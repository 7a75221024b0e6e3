package where

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// refusedClauses begin the parts of a SELECT that Electric refuses in a subquery.
var refusedClauses = strings.Fields(`distinct group having window order offset for union intersect except
	join inner left right full cross natural`)

// subquery reads what follows "left IN (SELECT".
func (p *parser) subquery(left Node) (Node, error) {
	columns, ok := columnNames(left)
	if !ok {
		return nil, electricRefuses("subqueries with anything but a column, or a list of columns, before IN")
	}
	selected, err := p.selectedColumns()
	if err != nil {
		return nil, err
	}
	table, err := p.tableName()
	if err != nil {
		return nil, err
	}
	subquery := &InSubquery{Columns: columns, Selected: selected, Table: table}
	if p.accept("where") {
		subquery.Where, err = p.expression(orLevel)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case p.nextIs(","):
		return nil, electricRefuses("subqueries on more than one table")
	case p.nextIs("limit"), p.nextIs("fetch"):
		return nil, unsupported("LIMIT in subqueries, which Electric would ignore")
	case p.nextIsRefusedClause():
		return nil, p.refuseClause()
	}
	return subquery, p.expect(")")
}

func columnNames(left Node) ([]string, bool) {
	fields := []Node{left}
	if row, ok := left.(*Row); ok {
		fields = row.Fields
	}
	var names []string
	for _, field := range fields {
		column, ok := field.(*Column)
		if !ok {
			return nil, false
		}
		names = append(names, column.Name)
	}
	return names, true
}

// selectedColumns reads a subquery's select list, and the FROM after it.
func (p *parser) selectedColumns() ([]string, error) {
	if p.nextIsRefusedClause() {
		return nil, p.refuseClause()
	}
	var names []string
	for p.nextIsName() {
		names = append(names, p.next().text)
		p.skipAlias()
		if p.accept("from") {
			return names, nil
		}
		if !p.accept(",") {
			break
		}
	}
	return nil, electricRefuses("subqueries that do not select plain, unqualified columns from a table")
}

func (p *parser) tableName() (pg.Name, error) {
	var parts []string
	for more := true; more; more = p.accept(".") {
		if !p.nextIsName() {
			return pg.Name{}, electricRefuses("subqueries on anything but a table")
		}
		parts = append(parts, pg.Quote(p.next().text))
	}
	p.skipAlias()
	return pg.ParseName(strings.Join(parts, "."))
}

// skipAlias drops a name that nothing could use, as Electric does.
func (p *parser) skipAlias() {
	if p.accept("as") || p.nextIsName() {
		p.next()
	}
}

func (p *parser) nextIsRefusedClause() bool {
	return p.peek().kind == wordToken && slices.Contains(refusedClauses, p.peek().text)
}

func (p *parser) refuseClause() error {
	return electricRefuses("%s in subqueries", strings.ToUpper(p.peek().text))
}

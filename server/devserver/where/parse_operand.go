package where

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// reservedWords cannot name a column in Postgres unless they are quoted.
var reservedWords = strings.Fields(`all analyse analyze and any array as asc asymmetric authorization binary both case cast check
	collate collation column concurrently constraint create cross current_catalog current_date current_role current_schema
	current_time current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze
	from full grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit localtime
	localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references returning right
	select session_user similar some symmetric system_user table tablesample then to trailing true union unique user using
	variadic verbose when where window with`)

// functionWords are reserved, but can name a function.
var functionWords = []string{"like", "ilike", "left", "right"}

func (p *parser) operand() (Node, error) {
	switch {
	case p.peek().kind == stringToken:
		return &String{p.next().text}, nil
	case p.peek().kind == numberToken:
		return &Number{p.next().text}, nil
	case p.peek().kind == paramToken:
		n, err := strconv.Atoi(p.next().text)
		if err != nil {
			return nil, fmt.Errorf("a parameter's number is too large: %w", err)
		}
		return p.subscripts(&Param{n})
	case p.nextIs("true"), p.nextIs("false"):
		return &Bool{p.next().text == "true"}, nil
	case p.accept("null"):
		return &Null{}, nil
	case p.accept("array", "["):
		return p.array()
	case p.accept("cast", "("):
		return p.cast()
	case p.accept("row", "("):
		fields, err := p.list(")")
		return &Row{fields}, err
	case p.accept("("):
		fields, err := p.list(")")
		if err != nil || len(fields) > 1 {
			return &Row{fields}, err
		}
		return p.subscripts(fields[0])
	}
	return p.namedOperand()
}

// namedOperand reads what begins with a name: a literal after its type, a call or a column.
func (p *parser) namedOperand() (Node, error) {
	ahead := *p
	to, err := ahead.typeName()
	if err == nil && ahead.peek().kind == stringToken {
		*p = ahead
		return &Cast{&String{p.next().text}, to}, nil
	}
	p.accept("pg_catalog", ".")
	if slices.ContainsFunc(functionWords, func(name string) bool { return p.nextIs(name, "(") }) {
		return p.call(p.next().text)
	}
	name, err := p.name()
	switch {
	case err != nil:
		return nil, err
	case p.nextIs("("):
		return p.call(name)
	case p.nextIs("."):
		return nil, electricRefuses("qualified names; leave out %q and its dot", name)
	}
	return p.subscripts(&Column{name})
}

func (p *parser) nextIsName() bool {
	next := p.peek()
	return next.kind == quotedNameToken || (next.kind == wordToken && !slices.Contains(reservedWords, next.text))
}

func (p *parser) name() (string, error) {
	if !p.nextIsName() {
		return "", p.unexpected()
	}
	return p.next().text, nil
}

// call reads a call's arguments. It checks the name first, since some functions have a syntax of their own.
func (p *parser) call(name string) (Node, error) {
	p.next()
	if name == "exists" {
		return nil, p.unexpected()
	}
	if functions[name] == nil {
		return nil, electricRefuses("%s(), a function that it does not know", name)
	}
	if p.accept(")") {
		return &Call{Name: name}, nil
	}
	args, err := p.list(")")
	return &Call{name, args}, err
}

// array reads what follows an opening bracket.
func (p *parser) array() (Node, error) {
	if p.accept("]") {
		return &Array{}, nil
	}
	if !p.nextIs("[") {
		elements, err := p.list("]")
		return &Array{elements}, err
	}
	var rows []Node
	for more := true; more; more = p.accept(",") {
		if err := p.expect("["); err != nil {
			return nil, err
		}
		row, err := p.array()
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return &Array{rows}, p.expect("]")
}

func (p *parser) subscripts(arg Node) (Node, error) {
	var indexes []Index
	for p.accept("[") {
		index, err := p.index()
		if err != nil {
			return nil, err
		}
		indexes = append(indexes, index)
	}
	if indexes == nil {
		return arg, nil
	}
	return &Subscript{arg, indexes}, nil
}

func (p *parser) index() (Index, error) {
	var first Node
	var err error
	if !p.nextIs(":") {
		first, err = p.expression(orLevel)
	}
	switch {
	case err != nil:
		return Index{}, err
	case p.accept(":", "]"):
		return Index{Lower: first, Slice: true}, nil
	case p.accept(":"):
		upper, err := p.expressionUntil("]")
		return Index{Lower: first, Upper: upper, Slice: true}, err
	}
	return Index{Upper: first}, p.expect("]")
}

// cast reads what follows "CAST (".
func (p *parser) cast() (Node, error) {
	arg, err := p.expressionUntil("as")
	if err != nil {
		return nil, err
	}
	to, err := p.typeName()
	if err != nil {
		return nil, err
	}
	return &Cast{arg, to}, p.expect(")")
}

func (p *parser) typeName() (pg.Type, error) {
	p.accept("pg_catalog", ".")
	isQuoted := p.peek().kind == quotedNameToken
	name, err := p.name()
	if err != nil {
		return pg.Type{}, err
	}
	if p.nextIs("precision") || p.nextIs("varying") {
		name += " " + p.next().text
	}
	modifiers, err := p.modifiers()
	if err != nil {
		return pg.Type{}, err
	}
	if p.nextIs("with", "time", "zone") || p.nextIs("without", "time", "zone") {
		name += " " + p.next().text + " time zone"
		p.accept("time", "zone")
	}
	to := pg.Type{Name: name, Modifiers: modifiers}
	if !isQuoted {
		to.Name = pg.CatalogueName(name)
	}
	for p.accept("[") {
		if p.peek().kind == numberToken {
			p.next() // Postgres ignores an array's declared size.
		}
		if err := p.expect("]"); err != nil {
			return to, err
		}
		to.Dims = 1
	}
	return to, nil
}

// modifiers reads the numbers in varchar(8) or numeric(8,2), if there are any.
func (p *parser) modifiers() ([]int, error) {
	if !p.accept("(") {
		return nil, nil
	}
	var modifiers []int
	for more := true; more; more = p.accept(",") {
		n, err := strconv.Atoi(p.peek().text)
		if err != nil || p.peek().kind != numberToken {
			return nil, p.unexpected()
		}
		p.next()
		modifiers = append(modifiers, n)
	}
	return modifiers, p.expect(")")
}

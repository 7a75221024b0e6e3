package subquery

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// maxGroups is Electric's limit.
const maxGroups = 100

var errTooManyGroups = fmt.Errorf("a filter with a subquery has more than %d groups when written as an OR of ANDs, "+
	"which is Electric's limit; each item of an IN list counts, so use = ANY($1) for a long one", maxGroups)

// decompose fills in the filter's terms and groups.
func (f *Filter) decompose() error {
	if len(f.subqueries) == 0 {
		f.terms = []term{{node: f.Checked.Root}}
		if f.Checked.Root == nil {
			f.terms[0].node = &where.Bool{Value: true}
		}
		f.groups = [][]int{{0}}
		return nil
	}
	d := decomposer{filter: f, reached: map[*where.InSubquery]bool{}}
	groups, err := d.groups(f.Checked.Root, false)
	if err != nil {
		return err
	}
	if len(d.reached) < len(f.byNode) {
		return errors.New("a subquery can stand only under AND, OR and NOT")
	}
	f.groups = groups
	return nil
}

// decomposer adds terms to a filter as it walks its tree.
type decomposer struct {
	filter  *Filter
	reached map[*where.InSubquery]bool
}

// groups returns a node as an OR of AND-groups. It moves NOT down to the terms by De Morgan's laws, which hold for
// NULL too.
func (d decomposer) groups(node where.Node, negated bool) ([][]int, error) {
	switch n := node.(type) {
	case *where.Not:
		return d.groups(n.Arg, !negated)
	case *where.And:
		if negated {
			return d.orGroups(n.Args, negated)
		}
		return d.andGroups(n.Args, negated)
	case *where.Or:
		if negated {
			return d.andGroups(n.Args, negated)
		}
		return d.orGroups(n.Args, negated)
	case *where.In:
		return d.groups(listAsOr(n), negated)
	case *where.Between:
		return d.groups(betweenAsAnd(n), negated)
	}
	if err := d.addTerm(node, negated); err != nil {
		return nil, err
	}
	return [][]int{{len(d.filter.terms) - 1}}, nil
}

// orGroups returns the groups of an OR, which are those of all its arguments.
func (d decomposer) orGroups(nodes []where.Node, negated bool) ([][]int, error) {
	var all [][]int
	for _, node := range nodes {
		groups, err := d.groups(node, negated)
		if err != nil {
			return nil, err
		}
		all = append(all, groups...)
		if len(all) > maxGroups {
			return nil, errTooManyGroups
		}
	}
	return all, nil
}

// andGroups returns the groups of an AND, which has one for each way to pick a group from every argument.
func (d decomposer) andGroups(nodes []where.Node, negated bool) ([][]int, error) {
	product := [][]int{nil}
	for _, node := range nodes {
		groups, err := d.groups(node, negated)
		if err != nil {
			return nil, err
		}
		if len(product)*len(groups) > maxGroups {
			return nil, errTooManyGroups
		}
		var longer [][]int
		for _, start := range product {
			for _, group := range groups {
				longer = append(longer, slices.Concat(start, group))
			}
		}
		product = longer
	}
	return product, nil
}

// listAsOr rewrites IN (a, b) as Electric's parser does.
func listAsOr(in *where.In) where.Node {
	or := &where.Or{}
	for _, item := range in.List {
		or.Args = append(or.Args, &where.Operator{Name: "=", Left: in.Arg, Right: item})
	}
	return or
}

// betweenAsAnd rewrites BETWEEN as Electric's parser does.
func betweenAsAnd(between *where.Between) where.Node {
	within := func(low, high where.Node) where.Node {
		return &where.And{Args: []where.Node{
			&where.Operator{Name: "<=", Left: low, Right: between.Arg},
			&where.Operator{Name: "<=", Left: between.Arg, Right: high},
		}}
	}
	if between.Symmetric {
		return &where.Or{Args: []where.Node{within(between.Low, between.High), within(between.High, between.Low)}}
	}
	return within(between.Low, between.High)
}

func (d decomposer) addTerm(node where.Node, negated bool) error {
	added := term{node: node}
	if negated {
		added.node = &where.Not{Arg: node}
	}
	if in, ok := node.(*where.InSubquery); ok {
		d.reached[in] = true
		added.subquery = d.filter.byNode[in]
		added.columns, _ = columnIndexes(d.filter.Table, in.Columns) // Check found them.
		if err := d.recordNegation(added, negated); err != nil {
			return err
		}
	}
	d.filter.terms = append(d.filter.terms, added)
	return nil
}

// recordNegation records whether a new term uses its subquery with IN or with NOT IN.
func (d decomposer) recordNegation(added term, negated bool) error {
	subquery := added.subquery
	usedBefore := slices.ContainsFunc(d.filter.terms, func(earlier term) bool { return earlier.subquery == subquery })
	if usedBefore && subquery.negated != negated {
		return errors.New("one subquery is used with both IN and NOT IN, which Electric cannot follow")
	}
	subquery.negated = negated
	if !negated {
		return nil
	}
	outerNullable := anyNullable(d.filter.Table, added.columns)
	innerNullable := anyNullable(subquery.Filter.Table, subquery.selects)
	if len(added.columns) > 1 && (outerNullable || innerNullable) {
		return errors.New("tabstep-dev supports NOT IN with several columns only if all are NOT NULL, on both sides")
	}
	subquery.outerNullable = subquery.outerNullable || outerNullable
	return nil
}

func anyNullable(table *pg.Table, columns []int) bool {
	return slices.ContainsFunc(columns, func(column int) bool { return table.Columns[column].Type.Nullable })
}

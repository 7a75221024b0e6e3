package query

import (
	"slices"

	"github.com/tabstep/tabstep/internal/table"
)

// A server is never asked to sort or compare an enum. It may have labels that the app does not know,
// or hold the column as text. It is asked for lists of labels instead, and for a page one label at a time.

// withEnumRangesAsLists returns a filter for the same rows, in which each range from a declared label is a list.
func (f Filter) withEnumRangesAsLists(d *table.Declaration) Filter {
	if f.IsGroup() {
		args := make([]Filter, len(f.Args))
		for i, arg := range f.Args {
			args[i] = arg.withEnumRangesAsLists(d)
		}
		return Filter{Op: f.Op, Args: args}
	}
	if !f.isEnumRange(d) {
		return f
	}
	t := d.Columns[f.Column].Type
	// The labels that are not declared sort last, so a range with no upper end lists what it leaves out.
	hasUndeclared := (f.Op == Gt || f.Op == Gte) != f.Negated
	listed := slices.DeleteFunc(t.Labels(), func(label table.Value) bool { return f.Test(t, label) == hasUndeclared })
	if len(listed) == 0 && hasUndeclared {
		// NOT IN with an empty list would be true of NULL too.
		return Filter{Op: IsNull, Column: f.Column, Negated: true}
	}
	return Filter{Op: In, Column: f.Column, Values: listed, Negated: hasUndeclared}
}

// isEnumRange reports whether a condition is a range that begins or ends at a declared label.
func (f Filter) isEnumRange(d *table.Declaration) bool {
	isRange := f.Op == Gt || f.Op == Gte || f.Op == Lt || f.Op == Lte
	return isRange && slices.Contains(d.Columns[f.Column].Type.Labels(), f.Values[0])
}

// stretchesOf cuts an order that begins with an enum into its stretches: one for each
// label, one for all that are not declared, and one for NULL. It returns nil for any other order.
func stretchesOf(d *table.Declaration, first Term) (stretches []Filter) {
	t := d.Columns[first.Column].Type
	labels := t.Labels()
	if labels == nil {
		return nil
	}
	for _, label := range labels {
		stretches = append(stretches, Filter{Op: Eq, Column: first.Column, Values: []table.Value{label}})
	}
	stretches = append(stretches, Filter{Op: In, Column: first.Column, Values: labels, Negated: true})
	if t.Nullable {
		stretches = append(stretches, Filter{Op: IsNull, Column: first.Column})
	}
	if first.Descending {
		slices.Reverse(stretches)
	}
	return stretches
}

// mayMeet reports whether a row in a stretch may pass f. It may say yes when the answer is no, which costs a request.
func (f Filter) mayMeet(d *table.Declaration, stretch Filter) bool {
	mayMeet := func(arg Filter) bool { return arg.mayMeet(d, stretch) }
	t := d.Columns[stretch.Column].Type
	switch {
	case f.Op == And:
		return every(f.Args, mayMeet)
	case f.Op == Or:
		return slices.ContainsFunc(f.Args, mayMeet)
	case f.Column != stretch.Column:
		return true
	case stretch.Op == IsNull:
		return f.Test(t, table.NullValue)
	case stretch.Op == Eq:
		return f.Test(t, stretch.Values[0])
	}
	isList := (f.Op == Eq || f.Op == In) && !f.Negated
	return !isList || slices.ContainsFunc(f.Values, func(v table.Value) bool { return stretch.Test(t, v) })
}

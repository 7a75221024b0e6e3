package where

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

var comparisons = map[string]func(order int) bool{
	"=":  func(order int) bool { return order == 0 },
	"<>": func(order int) bool { return order != 0 },
	"!=": func(order int) bool { return order != 0 },
	"<":  func(order int) bool { return order < 0 },
	"<=": func(order int) bool { return order <= 0 },
	">":  func(order int) bool { return order > 0 },
	">=": func(order int) bool { return order >= 0 },
}

func compare(left operand, operator string, right operand) (condition, error) {
	if left.typ.Name == "" {
		left.typ = pg.Type{Name: cmp.Or(right.typ.Name, "text"), Dims: right.typ.Dims}
	}
	if right.typ.Name == "" {
		right.typ = left.typ
	}
	if left.typ.Family() != right.typ.Family() {
		return nil, fmt.Errorf("cannot compare %s with %s", left.typ, right.typ)
	}
	if left.typ.Family() == pg.Opaque {
		return nil, fmt.Errorf("tabstep-dev does not support comparing values of type %s", left.typ)
	}
	leftRank, leftErr := left.ranker()
	rightRank, rightErr := right.ranker()
	holds := comparisons[operator]
	return func(row pg.Row) truth {
		if !left.value(row).Valid || !right.value(row).Valid {
			return unknown
		}
		return truthOf(holds(leftRank(row).Compare(rightRank(row))))
	}, cmp.Or(leftErr, rightErr)
}

// ranker checks and ranks a constant once, instead of for each row.
func (o operand) ranker() (func(pg.Row) pg.Rank, error) {
	family := o.typ.Family()
	if !o.constant.Valid {
		return func(row pg.Row) pg.Rank { return family.Rank(o.value(row).Text) }, nil
	}
	text, err := o.typ.Canonical(o.constant.Text)
	rank := family.Rank(text)
	return func(pg.Row) pg.Rank { return rank }, err
}

func like(left, pattern operand, ignoreCase bool) (condition, error) {
	if left.typ.Family() != pg.String {
		return nil, errors.New("LIKE needs a text column on its left")
	}
	if pattern.column != noColumn || (pattern.typ.Name != "" && pattern.typ.Family() != pg.String) {
		return nil, errors.New("LIKE needs a string or a parameter on its right")
	}
	matcher, err := compilePattern(pattern.constant.Text, ignoreCase)
	return func(row pg.Row) truth {
		value := left.value(row)
		if !value.Valid || !pattern.constant.Valid {
			return unknown
		}
		return truthOf(matcher.MatchString(value.Text))
	}, err
}

// compilePattern turns to regexp because it matches in linear time, whatever the pattern.
func compilePattern(pattern string, ignoreCase bool) (*regexp.Regexp, error) {
	var source strings.Builder
	if ignoreCase {
		source.WriteString("(?i)")
	}
	source.WriteString("(?s)^")
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`%_\`, r):
			source.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			source.WriteString(".*")
		case r == '_':
			source.WriteString(".")
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		return nil, errors.New("a LIKE pattern cannot end with a lone backslash")
	}
	return regexp.Compile(source.String() + "$")
}

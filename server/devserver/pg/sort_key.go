package pg

import (
	"cmp"
	"math/big"
	"strings"
)

// SortKey is a value's place in the order of its family.
type SortKey struct {
	// nonFinite orders the infinities and NaN, and is zero for every other value.
	nonFinite int
	number    *big.Rat
	text      string
}

var nonFiniteOrder = map[string]int{"-Infinity": -1, "-infinity": -1, "Infinity": 1, "infinity": 1, "NaN": 2}

// SortKey returns the sort key of a value in canonical text. Text sorts by bytes, as under COLLATE "C".
func (f Family) SortKey(text string) SortKey {
	if f != Number && f != DateTime {
		return SortKey{text: text}
	}
	if order, ok := nonFiniteOrder[text]; ok {
		return SortKey{nonFinite: order}
	}
	if f == DateTime {
		at, _ := parseDateTime(text)
		number := big.NewRat(int64(at.Nanosecond()), 1e9)
		return SortKey{number: number.Add(number, big.NewRat(at.Unix(), 1))}
	}
	number, _ := new(big.Rat).SetString(text)
	return SortKey{number: number}
}

// Compare orders two sort keys of one family.
func (k SortKey) Compare(other SortKey) int {
	if k.number != nil && other.number != nil {
		return k.number.Cmp(other.number)
	}
	return cmp.Or(cmp.Compare(k.nonFinite, other.nonFinite), strings.Compare(k.text, other.text))
}

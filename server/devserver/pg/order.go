package pg

import (
	"cmp"
	"math/big"
	"strings"
)

// Rank is a value's place in the order of its family.
type Rank struct {
	// beyond places the values that lie outside the finite ones, and is zero for the rest.
	beyond int
	number *big.Rat
	text   string
}

var unbounded = map[string]int{"-Infinity": -1, "-infinity": -1, "Infinity": 1, "infinity": 1, "NaN": 2}

// Rank places canonical text. Text sorts by bytes, as under COLLATE "C".
func (f Family) Rank(text string) Rank {
	if f != Number && f != Instant {
		return Rank{text: text}
	}
	if beyond, ok := unbounded[text]; ok {
		return Rank{beyond: beyond}
	}
	if f == Instant {
		at, _ := parseInstant(text)
		number := big.NewRat(int64(at.Nanosecond()), 1e9)
		return Rank{number: number.Add(number, big.NewRat(at.Unix(), 1))}
	}
	number, _ := new(big.Rat).SetString(text)
	return Rank{number: number}
}

// Compare orders two ranks of one family.
func (r Rank) Compare(other Rank) int {
	if r.number != nil && other.number != nil {
		return r.number.Cmp(other.number)
	}
	return cmp.Or(cmp.Compare(r.beyond, other.beyond), strings.Compare(r.text, other.text))
}

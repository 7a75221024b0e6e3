package pg

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

var floatBits = map[string]int{"float4": 32, "float8": 64}

// Add returns a + b as Postgres would store it in a column of a number type. Both have passed Canonical.
func (t Type) Add(a, b string) (string, error) {
	sum, fits := "", false
	switch {
	case integerBits[t.Name] > 0:
		sum, _ = addNumeric(a, b, nil)
		_, err := strconv.ParseInt(sum, 10, integerBits[t.Name])
		fits = err == nil
	case floatBits[t.Name] > 0:
		sum, fits = addFloats(a, b, floatBits[t.Name])
	default:
		sum, fits = addNumeric(a, b, t.Modifiers)
	}
	if !fits {
		return "", fmt.Errorf("%s + %s is out of range for %s", a, b, strings.TrimSuffix(t.String(), "?"))
	}
	return sum, nil
}

// OverflowsFloat reports whether the type is a float, and text a number that is too large for it.
func (t Type) OverflowsFloat(text string) bool {
	if floatBits[t.Name] == 0 {
		return false
	}
	_, err := strconv.ParseFloat(text, floatBits[t.Name])
	return errors.Is(err, strconv.ErrRange)
}

func addFloats(a, b string, bits int) (sum string, fits bool) {
	x, errX := strconv.ParseFloat(a, bits)
	y, errY := strconv.ParseFloat(b, bits)
	total := x + y
	if bits == 32 {
		total = float64(float32(x) + float32(y))
	}
	overflowed := math.IsInf(total, 0) && !math.IsInf(x, 0) && !math.IsInf(y, 0)
	return formatFloat(total, bits), errX == nil && errY == nil && !overflowed
}

// formatFloat writes the shortest digits that read back, with an exponent where Postgres has one.
func formatFloat(value float64, bits int) string {
	if math.IsInf(value, 0) {
		return strings.TrimPrefix(fmt.Sprint(value), "+") + "inity"
	}
	plainBelow := map[int]int{32: 6, 64: 15}[bits]
	scientific := strconv.FormatFloat(value, 'e', -1, bits)
	_, digits, _ := strings.Cut(scientific, "e")
	exponent, _ := strconv.Atoi(digits) // NaN has none, and is plain.
	if exponent < -4 || exponent >= plainBelow {
		return scientific
	}
	return strconv.FormatFloat(value, 'f', -1, bits)
}

// addNumeric adds exactly. modifiers, unless empty, are the precision and perhaps the scale to round to.
func addNumeric(a, b string, modifiers []int) (sum string, fits bool) {
	x, isFiniteX := new(big.Rat).SetString(a)
	y, isFiniteY := new(big.Rat).SetString(b)
	if !isFiniteX || !isFiniteY {
		sum = formatFloat(nonFinitePart(a)+nonFinitePart(b), 64)
		return sum, sum == "NaN" || len(modifiers) == 0
	}
	total := x.Add(x, y)
	if len(modifiers) == 0 {
		return total.FloatString(max(decimals(a), decimals(b))), true
	}
	scale := 0
	if len(modifiers) > 1 {
		scale = modifiers[1]
	}
	sum = total.FloatString(scale)
	digits := strings.TrimLeft(strings.Replace(sum, ".", "", 1), "-0")
	if digits == "" {
		sum = strings.TrimPrefix(sum, "-")
	}
	return sum, len(digits) <= modifiers[0]
}

// nonFinitePart returns NaN or an infinity as it is, and zero for any other number.
func nonFinitePart(text string) float64 {
	if _, isFinite := new(big.Rat).SetString(text); isFinite {
		return 0
	}
	value, _ := strconv.ParseFloat(text, 64) // Canonical has checked it.
	return value
}

// decimals returns the scale that Postgres gives to a numeric with this spelling.
func decimals(text string) int {
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(text), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(exponentText) // An absent exponent is zero.
	return max(0, len(fraction)-exponent)
}

// equalNumbers compares by value. As in Postgres, NaN equals itself.
func (t Type) equalNumbers(a, b string) bool {
	if bits := floatBits[t.Name]; bits > 0 {
		x, _ := strconv.ParseFloat(a, bits) // Canonical has checked both.
		y, _ := strconv.ParseFloat(b, bits)
		return x == y || a == b
	}
	x, isFiniteX := new(big.Rat).SetString(a)
	y, isFiniteY := new(big.Rat).SetString(b)
	return a == b || isFiniteX && isFiniteY && x.Cmp(y) == 0
}

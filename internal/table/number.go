package table

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

func parseFloat(text string) (Value, bool) {
	f, err := strconv.ParseFloat(text, 64)
	return RealValue(f), err == nil
}

// parseFloat4 rounds as Postgres does, so that a filter means the same here and on
// the server. It keeps the shortest decimal, so that 0.1 reaches the page as 0.1.
func parseFloat4(text string) (Value, bool) {
	f, err := strconv.ParseFloat(text, 32)
	if err != nil {
		return Value{}, false
	}
	return parseFloat(strconv.FormatFloat(f, 'g', -1, 32))
}

func renderFloat(dst []byte, v Value) []byte {
	switch f := v.Float(); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	default:
		return strconv.AppendFloat(dst, f, 'g', -1, 64)
	}
}

// compareFloats puts NaN above all else, where cmp.Compare puts it below.
func compareFloats(a, b Value) int { return cmp.Compare(-b.Float(), -a.Float()) }

// A decimal is a numeric taken apart, without the zeros that add no value.
type decimal struct {
	// rank orders -Infinity (-2), negatives, zero, positives, Infinity and NaN (3).
	rank            int
	whole, fraction string
}

func splitDecimal(text string) (decimal, bool) {
	switch text {
	case "-Infinity":
		return decimal{rank: -2}, true
	case "Infinity":
		return decimal{rank: 2}, true
	case "NaN":
		return decimal{rank: 3}, true
	}
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, point := strings.Cut(digits, ".")
	d := decimal{1, strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")}
	if d.whole == "" && d.fraction == "" {
		d.rank = 0
	} else if negative {
		d.rank = -1
	}
	return d, allDigits(whole) && (!point || allDigits(fraction))
}

func allDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return text != ""
}

// parseNumeric keeps plain text as it is, since 10.50 says more than 10.5.
func parseNumeric(text string) (Value, bool) {
	if _, plain := splitDecimal(text); plain {
		return TextValue(text), true
	}
	return normalizeNumeric(text)
}

// normalizeNumeric rewrites a form such as 1e-7 or .5 as the plain decimal that Postgres would make of it.
func normalizeNumeric(text string) (Value, bool) {
	r := textReader{rest: strings.ToLower(text)}
	negative := r.acceptSign()
	mantissa, power, hasPower := strings.Cut(r.rest, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	scale := len(fraction)
	if hasPower {
		exponent, err := strconv.Atoi(power)
		if err != nil || len(strings.TrimLeft(power, "+-")) > 3 {
			return Value{}, false
		}
		scale -= exponent
	}
	significant := strings.TrimLeft(whole+fraction+strings.Repeat("0", max(0, -scale)), "0")
	decimals := max(0, scale)
	digits := strings.Repeat("0", max(0, decimals+1-len(significant))) + significant
	if decimals > 0 {
		point := len(digits) - decimals
		digits = digits[:point] + "." + digits[point:]
	}
	if negative && significant != "" {
		digits = "-" + digits
	}
	return TextValue(digits), allDigits(whole + fraction)
}

func compareNumerics(a, b Value) int {
	x, _ := splitDecimal(a.Bytes)
	y, _ := splitDecimal(b.Bytes)
	if x.rank != y.rank {
		return cmp.Compare(x.rank, y.rank)
	}
	return x.rank * cmp.Or(
		cmp.Compare(len(x.whole), len(y.whole)),
		strings.Compare(x.whole, y.whole),
		strings.Compare(x.fraction, y.fraction),
	)
}

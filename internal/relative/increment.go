package relative

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/table"
)

var errOutOfRange = errors.New("the result is out of range for that type")

// adders return a sum as text, which the column's type then refuses if it is out of range.
var adders = map[string]func(a, b table.Value) string{
	"int2": addIntegers, "int4": addIntegers, "int8": addIntegers,
	"float4": addFloats[float32], "float8": addFloats[float64],
	"numeric": addNumerics,
}

func increment(t table.Type, old, amount table.Value) (table.Value, error) {
	add := adders[t.Name]
	if add == nil {
		return old, errWrongType
	}
	if old.Class == table.Null {
		return old, nil
	}
	sum, fits := t.Parse(add(old, amount))
	if !fits {
		return old, errOutOfRange
	}
	return sum, nil
}

// addIntegers returns no number if the sum wraps around.
func addIntegers(a, b table.Value) string {
	sum := a.Int + b.Int
	if (sum < a.Int) != (b.Int < 0) {
		return ""
	}
	return strconv.FormatInt(sum, 10)
}

// addFloats returns no number if two finite ones have an infinite sum.
func addFloats[Float float32 | float64](a, b table.Value) string {
	sum := float64(Float(a.Float()) + Float(b.Float()))
	if math.IsInf(sum, 0) && !math.IsInf(a.Float(), 0) && !math.IsInf(b.Float(), 0) {
		return ""
	}
	return strconv.FormatFloat(sum, 'g', -1, 64)
}

// addNumerics is exact, and keeps the decimals of whichever has more.
func addNumerics(a, b table.Value) string {
	x, y := a.Bytes, b.Bytes
	switch {
	case isFinite(x) && isFinite(y):
		return addDecimals(x, y)
	case isFinite(x):
		return y
	case isFinite(y) || x == y:
		return x
	}
	return "NaN"
}

func isFinite(numeric string) bool {
	return numeric != "NaN" && !strings.HasSuffix(numeric, "Infinity")
}

func addDecimals(x, y string) string {
	scale := max(decimalsOf(x), decimalsOf(y))
	sum := new(big.Int).Add(scaled(x, scale), scaled(y, scale))
	digits := new(big.Int).Abs(sum).String()
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	if scale > 0 {
		point := len(digits) - scale
		digits = digits[:point] + "." + digits[point:]
	}
	if sum.Sign() < 0 {
		return "-" + digits
	}
	return digits
}

func decimalsOf(decimal string) int {
	_, fraction, _ := strings.Cut(decimal, ".")
	return len(fraction)
}

// scaled returns a decimal times ten to the power of scale.
func scaled(decimal string, scale int) *big.Int {
	digits := strings.Replace(decimal, ".", "", 1) + strings.Repeat("0", scale-decimalsOf(decimal))
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

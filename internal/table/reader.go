package table

import (
	"math"
	"strconv"
	"strings"
)

// A textReader takes the text of a date, time, interval or array apart. It reads on after a mistake, so callers check
// once, with done.
type textReader struct {
	rest   string
	failed bool
	// nonCanonical is true once it has read a form that Postgres accepts but never writes.
	nonCanonical bool
}

// done reports whether the whole text was read without a mistake.
func (r *textReader) done() bool { return !r.failed && r.rest == "" }

// accept consumes prefix if it is next, and reports whether it was.
func (r *textReader) accept(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// expect consumes prefix, or fails.
func (r *textReader) expect(prefix string) {
	if !r.accept(prefix) {
		r.failed = true
	}
}

func (r *textReader) failIf(wrong bool) {
	if wrong {
		r.failed = true
	}
}

// acceptSign consumes a + or a - if one is next.
func (r *textReader) acceptSign() (negative bool) {
	if r.accept("+") {
		return false
	}
	return r.accept("-")
}

// number reads from fewest to most digits.
func (r *textReader) number(fewest, most int) (n int64) {
	i := 0
	for ; i < most && i < len(r.rest) && isDigit(r.rest[i]); i++ {
		n = n*10 + int64(r.rest[i]-'0')
	}
	r.rest = r.rest[i:]
	r.failIf(i < fewest)
	return n
}

func (r *textReader) minutesOrSeconds() int64 {
	n := r.number(2, 2)
	r.failIf(n > 59)
	return n
}

// fraction reads the optional part of a second, and rounds it to microseconds as Postgres does.
func (r *textReader) fraction() int64 {
	start := r.rest
	if !r.accept(".") {
		return 0
	}
	n := r.number(1, 6)
	digits := len(start) - len(".") - len(r.rest)
	if r.startsWithDigit() {
		r.rest = strings.TrimLeft(r.rest, "0123456789")
		r.nonCanonical = true
		exact, _ := strconv.ParseFloat(start[:len(start)-len(r.rest)], 64)
		return int64(math.RoundToEven(exact * second))
	}
	for range 6 - digits {
		n *= 10
	}
	return n
}

func (r *textReader) startsWithDigit() bool { return r.rest != "" && isDigit(r.rest[0]) }

// timeOfDay reads HH:MM[:SS[.ffffff]].
func (r *textReader) timeOfDay() int64 {
	t := r.number(2, 2) * hour
	r.expect(":")
	t += r.minutesOrSeconds() * minute
	if r.accept(":") {
		t += r.minutesOrSeconds()*second + r.fraction()
	}
	r.failIf(t > day)
	return t
}

// zone reads Z, UTC, ±HHMM or ±HH[:MM[:SS]], and returns the offset east of UTC.
func (r *textReader) zone() int64 {
	if r.accept(" ") {
		r.nonCanonical = true
	}
	if r.accept("Z") {
		return 0
	}
	if r.accept("z") || r.accept("UTC") || r.accept("GMT") {
		r.nonCanonical = true
		return 0
	}
	sign := int64(-1)
	if !r.accept("-") {
		r.expect("+")
		sign = 1
	}
	offset := r.number(2, 2) * hour
	if r.startsWithDigit() {
		offset += r.minutesOrSeconds() * minute
		r.nonCanonical = true
	} else if r.accept(":") {
		offset += r.minutesOrSeconds() * minute
		if r.accept(":") {
			offset += r.minutesOrSeconds() * second
		}
	}
	r.failIf(offset >= 16*hour)
	return sign * offset
}

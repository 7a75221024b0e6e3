package table

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

const (
	second = 1_000_000 // times are counted in microseconds, as in Postgres
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// A textReader takes the text of a date, time or interval apart.
type textReader struct {
	rest   string
	failed bool
	// nonCanonical is true once it has read a spelling that Postgres takes, and never writes.
	nonCanonical bool
}

func (r *textReader) done() bool { return !r.failed && r.rest == "" }

func (r *textReader) accept(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *textReader) expect(prefix string) { r.failed = !r.accept(prefix) || r.failed }

// number reads from fewest to most digits.
func (r *textReader) number(fewest, most int) (n int64) {
	i := 0
	for ; i < most && i < len(r.rest) && r.rest[i]-'0' <= 9; i++ {
		n = n*10 + int64(r.rest[i]-'0')
	}
	r.rest, r.failed = r.rest[i:], r.failed || i < fewest
	return n
}

func (r *textReader) minutesOrSeconds() int64 {
	n := r.number(2, 2)
	r.failed = r.failed || n > 59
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
		r.rest, r.nonCanonical = strings.TrimLeft(r.rest, "0123456789"), true
		exact, _ := strconv.ParseFloat(start[:len(start)-len(r.rest)], 64)
		return int64(math.RoundToEven(exact * second))
	}
	for range 6 - digits {
		n *= 10
	}
	return n
}

func (r *textReader) startsWithDigit() bool { return r.rest != "" && r.rest[0]-'0' <= 9 }

// timeOfDay reads HH:MM[:SS[.ffffff]].
func (r *textReader) timeOfDay() int64 {
	t := r.number(2, 2) * hour
	r.expect(":")
	t += r.minutesOrSeconds() * minute
	if r.accept(":") {
		t += r.minutesOrSeconds()*second + r.fraction()
	}
	r.failed = r.failed || t > day
	return t
}

// zone reads Z, UTC, ±HHMM or ±HH[:MM[:SS]], and returns the offset east of UTC.
func (r *textReader) zone() int64 {
	r.nonCanonical = r.accept(" ") || r.nonCanonical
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
	r.failed = r.failed || offset >= 16*hour
	return sign * offset
}

func appendPadded(dst []byte, n int64, width int) []byte {
	if width > 1 || n > 9 {
		dst = appendPadded(dst, n/10, width-1)
	}
	return append(dst, byte('0'+n%10))
}

// appendTime appends HH:MM:SS.ffffff.
func appendTime(dst []byte, t int64) []byte {
	dst = append(appendPadded(dst, t/hour, 2), ':')
	dst = append(appendPadded(dst, t/minute%60, 2), ':')
	dst = append(appendPadded(dst, t/second%60, 2), '.')
	return appendPadded(dst, t%second, 6)
}

// formatTime writes a time as Postgres does, which also sorts rightly as bytes.
func formatTime(t int64) string {
	return strings.TrimSuffix(strings.TrimRight(string(appendTime(nil, t)), "0"), ".")
}

func parseTime(text string) (Value, bool) {
	r := textReader{rest: text}
	return TextValue(formatTime(r.timeOfDay())), r.done()
}

// parseTimeTZ keeps the text as it is, unless its spelling is loose.
func parseTimeTZ(text string) (Value, bool) {
	r := textReader{rest: text}
	clock, zone := r.timeOfDay(), r.zone()
	if r.nonCanonical {
		sign := "+"
		if zone < 0 {
			sign, zone = "-", -zone
		}
		offset := strings.TrimSuffix(strings.TrimSuffix(formatTime(zone), ":00"), ":00")
		text = formatTime(clock) + sign + offset
	}
	return TextValue(text), r.done()
}

// compareTimeTZs orders by the time in UTC, and equal times from east to west.
func compareTimeTZs(a, b Value) int {
	x, y := textReader{rest: a.Bytes}, textReader{rest: b.Bytes}
	xClock, xZone, yClock, yZone := x.timeOfDay(), x.zone(), y.timeOfDay(), y.zone()
	return cmp.Or(cmp.Compare(xClock-xZone, yClock-yZone), cmp.Compare(yZone, xZone))
}

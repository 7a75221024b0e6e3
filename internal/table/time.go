package table

import (
	"cmp"
	"strings"
)

const (
	second = 1_000_000 // times are counted in microseconds, as in Postgres
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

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

// parseTimeTZ keeps the text as it is, unless Postgres would write it differently.
func parseTimeTZ(text string) (Value, bool) {
	r := textReader{rest: text}
	clock := r.timeOfDay()
	zone := r.zone()
	if r.nonCanonical {
		sign := "+"
		if zone < 0 {
			sign = "-"
			zone = -zone
		}
		offset := strings.TrimSuffix(strings.TrimSuffix(formatTime(zone), ":00"), ":00")
		text = formatTime(clock) + sign + offset
	}
	return TextValue(text), r.done()
}

// compareTimeTZs orders by the time in UTC, and equal times from east to west.
func compareTimeTZs(a, b Value) int {
	x, y := textReader{rest: a.Bytes}, textReader{rest: b.Bytes}
	xClock, xZone := x.timeOfDay(), x.zone()
	yClock, yZone := y.timeOfDay(), y.zone()
	return cmp.Or(cmp.Compare(xClock-xZone, yClock-yZone), cmp.Compare(yZone, xZone))
}

package table

import (
	"cmp"
	"math"
)

// An intervalLength is an interval's length as Postgres compares it: a month is 30 days and a day 24 hours.
// microseconds is from zero to just under a day.
type intervalLength struct{ days, microseconds int64 }

// intervalUnits lists the fields of an ISO 8601 duration in their order.
var intervalUnits = []struct {
	name         string
	inTime       bool
	days, perDay int64
}{
	{name: "Y", days: 360}, {name: "M", days: 30}, {name: "W", days: 7}, {name: "D", days: 1},
	{name: "H", inTime: true, perDay: 24}, {name: "M", inTime: true, perDay: 24 * 60}, {name: "S", inTime: true, perDay: 24 * 60 * 60},
}

func parseIntervalLength(text string) (intervalLength, bool) {
	switch text {
	case "infinity":
		return intervalLength{days: math.MaxInt64}, true
	case "-infinity":
		return intervalLength{days: math.MinInt64}, true
	}
	r := textReader{rest: text}
	r.expect("P")
	var total intervalLength
	inTime := false // Whether the T has been read.
	fields := 0     // How many fields were read since the P or the T.
	for _, unit := range intervalUnits {
		if !inTime && r.accept("T") {
			inTime = true
			fields = 0
		}
		// Try the unit on a copy of the reader, since any unit may be absent.
		field := r
		sign := int64(1)
		if field.accept("-") {
			sign = -1
		}
		n := field.number(1, 15)
		var fraction int64
		if unit.name == "S" {
			fraction = field.fraction()
		}
		if field.failed || unit.inTime != inTime || !field.accept(unit.name) {
			continue
		}
		r = field
		fields++
		total.days += sign * n * unit.days
		if unit.inTime {
			total.days += sign * (n / unit.perDay)
			total.microseconds += sign * (n%unit.perDay*(day/unit.perDay) + fraction)
		}
	}
	rest := (total.microseconds%day + day) % day
	return intervalLength{total.days + (total.microseconds-rest)/day, rest}, r.done() && fields > 0
}

func parseInterval(text string) (Value, bool) {
	_, ok := parseIntervalLength(text)
	return TextValue(text), ok
}

func compareIntervals(a, b Value) int {
	x, _ := parseIntervalLength(a.Bytes)
	y, _ := parseIntervalLength(b.Bytes)
	return cmp.Or(cmp.Compare(x.days, y.days), cmp.Compare(x.microseconds, y.microseconds))
}

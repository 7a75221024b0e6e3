package table

import "time"

// Dates and timestamps are stored as ISO 8601 text of a fixed width, which sorts
// as bytes and suits SQLite's date functions. A year outside 0000 to 9999 would
// break that order, so it is stored behind a prefix that restores it: a mark that
// falls between -infinity and the digits, or between the digits and infinity, and
// the year's rank.
const (
	earlyMark  = '.'
	lateMark   = ':'
	rankDigits = 7
	// Postgres's range. Year 0 is 1 BC, as in ISO 8601.
	firstYear = -4713
	lastYear  = 5874897
)

type momentForm int

const (
	dateOnly momentForm = iota
	localTime
	utcTime
)

func parseDate(text string) (Value, bool)        { return parseMoment(text, dateOnly) }
func parseTimestamp(text string) (Value, bool)   { return parseMoment(text, localTime) }
func parseTimestampTZ(text string) (Value, bool) { return parseMoment(text, utcTime) }

// parseMoment reads Postgres's form or ISO 8601. A timestamptz with a time must
// name its zone, since guessing one would shift it silently. The other forms
// ignore a zone, as Postgres does.
func parseMoment(text string, form momentForm) (Value, bool) {
	if text == "infinity" || text == "-infinity" {
		return TextValue(text), true
	}
	r := reader{rest: text}
	negative := !r.take("+") && r.take("-")
	year := r.number(4, rankDigits)
	r.need("-")
	month := time.Month(r.number(2, 2))
	r.need("-")
	date := int(r.number(2, 2))
	var clock, zone int64
	if r.rest != " BC" && (r.take("T") || r.take(" ")) {
		clock = r.clock()
		if form == utcTime || r.rest != "" && r.rest != " BC" {
			zone = r.zone()
		}
	}
	if negative {
		year = -year
	} else if year > 0 && r.take(" BC") {
		year = 1 - year
	}
	t := time.Date(int(year), month, date, 0, 0, 0, 0, time.UTC)
	if _, m, d := t.Date(); !r.done() || m != month || d != date {
		return Value{}, false
	}
	switch form {
	case localTime:
		t = t.Add(time.Duration(clock) * time.Microsecond)
	case utcTime:
		t = t.Add(time.Duration(clock-zone) * time.Microsecond)
	}
	if t.Year() < firstYear || t.Year() > lastYear {
		return Value{}, false
	}
	return TextValue(storeMoment(t, form)), true
}

func storeMoment(t time.Time, form momentForm) string {
	y, month, date := t.Date()
	out := make([]byte, 0, 48)
	switch year := int64(y); {
	case year < 0:
		out = appendPadded(append(out, earlyMark), year-firstYear, rankDigits)
		out = appendPadded(append(out, '-'), -year, 6)
	case year > 9999:
		out = appendPadded(append(out, lateMark), year, rankDigits)
		out = appendPadded(append(out, '+'), year, 6)
	default:
		out = appendPadded(out, year, 4)
	}
	out = appendPadded(append(out, '-'), int64(month), 2)
	out = appendPadded(append(out, '-'), int64(date), 2)
	if form != dateOnly {
		h, m, s := t.Clock()
		out = appendClock(append(out, 'T'), int64(h)*hour+int64(m)*minute+int64(s)*second+int64(t.Nanosecond()/1000))
	}
	if form == utcTime {
		out = append(out, 'Z')
	}
	return string(out)
}

func renderMoment(dst []byte, v Value) []byte {
	if text := v.Bytes; len(text) > rankDigits && (text[0] == earlyMark || text[0] == lateMark) {
		v.Bytes = text[1+rankDigits:]
	}
	return renderText(dst, v)
}

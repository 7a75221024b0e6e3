package table

import "time"

// Dates and timestamps are stored as ISO 8601 text of a fixed width, which sorts
// as bytes and suits SQLite's date functions. A year outside 0000 to 9999 would
// break that order, so it is stored behind a prefix that restores it: a mark that
// falls between -infinity and the digits, or between the digits and infinity, and
// the year's rank.
const (
	earlyYearMark = '.'
	lateYearMark  = ':'
	rankDigits    = 7
	// Postgres's range. Year 0 is 1 BC, as in ISO 8601.
	firstYear = -4713
	lastYear  = 5874897
)

type dateTimeForm int

const (
	dateOnly dateTimeForm = iota
	localTime
	utcTime
)

func parseDate(text string) (Value, bool)      { return parseDateTime(text, dateOnly) }
func parseTimestamp(text string) (Value, bool) { return parseDateTime(text, localTime) }

func parseTimestampTZ(text string) (Value, bool) {
	if stored, ok := parseUTCFast(text); ok {
		return TextValue(stored), true
	}
	return parseDateTime(text, utcTime)
}

// parseUTCFast is a short cut for the form that Electric sends, "2006-01-02 15:04:05.999999+00",
// whose digits need only be copied. It leaves all that is unusual to parseDateTime.
func parseUTCFast(text string) (string, bool) {
	const form = "0000-00-00 00:00:00.000000"
	end := len(text) - len("+00")
	const secondsEnd = len("0000-00-00 00:00:00")
	endsAfterSeconds := end == secondsEnd
	endsInFraction := secondsEnd+len(".") < end && end <= len(form)
	if !endsAfterSeconds && !endsInFraction {
		return "", false
	}
	if text[end:] != "+00" {
		return "", false
	}
	out := []byte(form + "Z")
	for i := range end {
		fitsForm := text[i] == form[i] || (form[i] == '0' && isDigit(text[i]))
		if !fitsForm {
			return "", false
		}
		out[i] = text[i]
	}
	twoDigits := func(at int) byte { return (out[at]-'0')*10 + out[at+1] - '0' }
	month, date := twoDigits(5), twoDigits(8)
	validDate := 1 <= month && month <= 12 && 1 <= date && date <= monthDays[month-1]
	validTime := twoDigits(11) <= 23 && twoDigits(14) <= 59 && twoDigits(17) <= 59
	if !validDate || !validTime {
		return "", false
	}
	out[10] = 'T'
	return string(out), true
}

var monthDays = [12]byte{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// parseDateTime reads Postgres's form or ISO 8601. A timestamptz with a time must
// name its zone, since guessing one would shift it silently. The other forms
// ignore a zone, as Postgres does.
func parseDateTime(text string, form dateTimeForm) (Value, bool) {
	if text == "infinity" || text == "-infinity" {
		return TextValue(text), true
	}
	r := textReader{rest: text}
	negative := r.acceptSign()
	year := r.number(4, rankDigits)
	r.expect("-")
	month := time.Month(r.number(2, 2))
	r.expect("-")
	date := int(r.number(2, 2))
	var clock, zone int64
	hasTime := r.rest != " BC" && (r.accept("T") || r.accept("t") || r.accept(" "))
	if hasTime {
		clock = r.timeOfDay()
		hasZone := r.rest != "" && r.rest != " BC"
		if form == utcTime || hasZone {
			zone = r.zone()
		}
	}
	if negative {
		year = -year
	} else if year > 0 && r.accept(" BC") {
		year = 1 - year
	}
	t := time.Date(int(year), month, date, 0, 0, 0, 0, time.UTC)
	// time.Date moves a day that does not exist, such as February 30, into another month.
	_, actualMonth, actualDate := t.Date()
	if !r.done() || actualMonth != month || actualDate != date {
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
	return TextValue(storedDateTime(t, form)), true
}

func storedDateTime(t time.Time, form dateTimeForm) string {
	y, month, date := t.Date()
	out := make([]byte, 0, 48)
	switch year := int64(y); {
	case year < 0:
		out = appendPadded(append(out, earlyYearMark), year-firstYear, rankDigits)
		out = appendPadded(append(out, '-'), -year, 6)
	case year > 9999:
		out = appendPadded(append(out, lateYearMark), year, rankDigits)
		out = appendPadded(append(out, '+'), year, 6)
	default:
		out = appendPadded(out, year, 4)
	}
	out = appendPadded(append(out, '-'), int64(month), 2)
	out = appendPadded(append(out, '-'), int64(date), 2)
	if form != dateOnly {
		h, m, s := t.Clock()
		out = appendTime(append(out, 'T'), int64(h)*hour+int64(m)*minute+int64(s)*second+int64(t.Nanosecond()/1000))
	}
	if form == utcTime {
		out = append(out, 'Z')
	}
	return string(out)
}

func renderDateTime(dst []byte, v Value) []byte {
	text := v.Bytes
	hasPrefix := len(text) > rankDigits && (text[0] == earlyYearMark || text[0] == lateYearMark)
	if hasPrefix {
		v.Bytes = text[1+rankDigits:]
	}
	return renderText(dst, v)
}

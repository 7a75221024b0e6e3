package pg

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// The time package reads neither BC nor years past 9999, and Postgres writes both.
var dateTimeSyntax = regexp.MustCompile(
	`^(\d{4,7})-(\d\d)-(\d\d)(?:[ T]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?)?` +
		`(?:Z|([+-])(\d\d)(?::?(\d\d))?)?( BC)?$`)

// Timestamptz formats a time as Postgres does in UTC.
func Timestamptz(at time.Time) string { return formatDateTime("timestamptz", at.UTC()) }

func canonicalDateTime(typeName, text string) (string, bool) {
	if text == "infinity" || text == "-infinity" {
		return text, true
	}
	at, ok := parseDateTime(text)
	if typeName == "timestamptz" {
		at = at.UTC()
	}
	return formatDateTime(typeName, at), ok
}

func parseDateTime(text string) (time.Time, bool) {
	m := dateTimeSyntax.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	// The groups are 1-3 the date, 4-6 the time, 7 its fraction, 8-10 the zone's sign, hours and minutes, and 11 BC.
	m[7] = (m[7] + "000000000")[:9] // Now in nanoseconds.
	part := func(i int) int {
		n, _ := strconv.Atoi(m[i]) // an absent part is zero
		return n
	}
	year, month, day := part(1), time.Month(part(2)), part(3)
	if m[11] != "" {
		year = 1 - year
	}
	east := part(9)*3600 + part(10)*60
	if m[8] == "-" {
		east = -east
	}
	at := time.Date(year, month, day, part(4), part(5), part(6), part(7), time.FixedZone("", east))
	return at.Round(time.Microsecond), at.Month() == month && at.Day() == day
}

func formatDateTime(typeName string, at time.Time) string {
	year := at.Year()
	era := ""
	if year < 1 {
		year = 1 - year
		era = " BC"
	}
	layout := "-01-02"
	switch typeName {
	case "timestamp":
		layout += " 15:04:05.999999"
	case "timestamptz":
		layout += " 15:04:05.999999-07"
	}
	return fmt.Sprintf("%04d%s%s", year, at.Format(layout), era)
}

package where

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// inputFunction is how Electric reads a type from a string or a parameter. It takes less than Postgres does.
type inputFunction struct {
	accepts func(text string) bool
	// description tells a developer what is accepted.
	description string
}

const floatForm = "a finite number such as -1.5 or 2e10"

var inputFunctions = map[string]inputFunction{
	"text":        {func(string) bool { return true }, ""},
	"int2":        {isInteger(16), "a whole number of 16 bits"},
	"int4":        {isInteger(32), "a whole number of 32 bits"},
	"int8":        {isInteger(64), "a whole number of 64 bits"},
	"float4":      {isFloat, floatForm},
	"float8":      {isFloat, floatForm},
	"numeric":     {isFloat, floatForm},
	"bool":        {isBool, "true or false, in lower case"},
	"uuid":        {uuidSyntax.MatchString, "32 hexadecimal digits with their four hyphens"},
	"date":        {isDate, "YYYY-MM-DD, in the years 1 to 9999"},
	"time":        {isTime, "HH:MM:SS, before 24:00:00"},
	"timestamp":   {isTimestamp(false), "YYYY-MM-DD HH:MM:SS, in the years 1 to 9999"},
	"timestamptz": {isTimestamp(true), "YYYY-MM-DD HH:MM:SS and a zone such as Z or +02, in the years 1 to 9999"},
	"interval":    {isInterval, "ISO 8601 such as P1DT2H, or words such as 1 day 2 hours"},
}

// checkInput checks that Electric can read text as a value of a type.
func checkInput(text string, t valueType) error {
	if strings.HasSuffix(t.name, "[]") {
		return electricFailsOn("%.80q where an array of arrays would have to be", text)
	}
	reader := inputFunctions[t.name]
	if t.enum || slices.Contains([]string{"varchar", "bpchar", "name"}, t.name) {
		reader = inputFunctions["text"]
	}
	if reader.accepts == nil {
		return electricRefuses("%.80q as %s, a type whose values it cannot read", text, t)
	}
	values := []string{text}
	if t.array {
		elements, ok := arrayElements(text)
		if !ok {
			return electricRefuses(`%.80q as %s; it takes a rectangular array such as {1,"a b"}, with no bounds before it`, text, t)
		}
		values = elements
	}
	for _, value := range values {
		if !reader.accepts(value) {
			return electricRefuses("%.80q as %s; it takes %s", value, t.element(), reader.description)
		}
	}
	return nil
}

var (
	floatSyntax = regexp.MustCompile(`^[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?$`)
	uuidSyntax  = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	// clockSyntax captures the hour and the zone.
	clockSyntax     = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[.,]\d+)?(Z|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?$`)
	timestampSyntax = regexp.MustCompile(`^[+-]?(\d{4}-\d\d-\d\d)[ T](.*)$`)
)

func isInteger(bits int) func(string) bool {
	return func(text string) bool {
		_, err := strconv.ParseInt(text, 10, bits)
		return err == nil
	}
}

func isFloat(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && floatSyntax.MatchString(text)
}

func isBool(text string) bool {
	return slices.Contains([]string{"t", "tr", "tru", "true", "f", "fa", "fal", "fals", "false"}, text)
}

func isDate(text string) bool {
	day, err := time.Parse(time.DateOnly, strings.TrimPrefix(strings.TrimSpace(text), "+"))
	return text == "epoch" || (err == nil && day.Year() > 0)
}

func isTime(text string) bool {
	text = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "T")
	if strings.HasSuffix(text, "AM") || strings.HasSuffix(text, "PM") {
		hour, _, ok := readClock(strings.TrimSpace(text[:len(text)-2]))
		return ok && hour <= "12"
	}
	_, _, ok := readClock(text)
	return ok
}

func isTimestamp(needsZone bool) func(string) bool {
	return func(text string) bool {
		parts := timestampSyntax.FindStringSubmatch(text)
		if parts == nil {
			return text == "epoch"
		}
		_, err := time.Parse(time.DateOnly, parts[1])
		_, zone, ok := readClock(parts[2])
		return err == nil && ok && (zone != "" || !needsZone)
	}
}

func readClock(text string) (hour, zone string, ok bool) {
	parts := clockSyntax.FindStringSubmatch(text)
	if parts == nil || parts[2] == "-00:00" {
		return "", "", false
	}
	return parts[1], parts[2], true
}

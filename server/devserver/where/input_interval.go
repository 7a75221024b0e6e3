package where

import (
	"regexp"
	"strings"
)

const (
	isoAmount = `-?\d+(?:\.\d+)?`
	amount    = `[+-]?\s*\d+(?:\.\d+)?`
)

var (
	isoIntervalSyntax = regexp.MustCompile(`^P(?:` + isoAmount + `[YMWD])*(?:T(?:` + isoAmount + `[HMS])+)?$`)
	// isoFieldsSyntax is ISO 8601's other form, as in P0001-02-03T04:05:06.
	isoFieldsSyntax = regexp.MustCompile(`^P(?:\+?\d+(?:-\+?\d+){0,2})?(?:T[+-]?\d+(?::[+-]?\d+(?::[+-]?\d+(?:\.\d+)?)?)?)?$`)
	// bareSecondsSyntax is a last number that has no unit.
	bareSecondsSyntax = regexp.MustCompile(`(^|\s)` + amount + `(\s*)$`)
)

// intervalParts are the parts of an interval in words, in the order in which Electric takes them out of the text.
var intervalParts = []struct {
	name   string
	syntax *regexp.Regexp
}{
	{"fraction", intervalPart(amount + `\s*(?:us|usecs?|microseconds?|ms|msecs?|milliseconds?)`)},
	{"seconds", intervalPart(amount + `\s*(?:s|secs?|seconds?)`)},
	{"minutes", intervalPart(amount + `\s*(?:m|mins?|minutes?)`)},
	{"months", intervalPart(amount + `\s*(?:mons?|months?)`)},
	{"other", intervalPart(amount + `\s*(?:h|hours?|d|days?|w|weeks?|y|years?|decs?|decades?|c|cent|century|centuries|mils|millenniums)`)},
	{"year-month", intervalPart(`[+-]?\s*\d+-(?:[1-9]|1[01])`)},
	// A clock needs a space before it, even at the start.
	{"clock", intervalPart(`(?:` + amount + `)?\s+[+-]?\s*\d+:\d+(?::\d+)?(?:\.\d+)?`)},
}

func intervalPart(syntax string) *regexp.Regexp {
	return regexp.MustCompile(`(^|\s)` + syntax + `(\s|$)`)
}

func isInterval(text string) bool {
	if isoIntervalSyntax.MatchString(text) || isoFieldsSyntax.MatchString(text) {
		return true
	}
	text = strings.TrimLeft(text, "@")
	if text == "" {
		return false
	}
	has := map[string]bool{"seconds": bareSecondsSyntax.MatchString(text)}
	text = bareSecondsSyntax.ReplaceAllString(text, "$1$2")
	for _, part := range intervalParts {
		for part.syntax.MatchString(text) {
			has[part.name] = true
			text = part.syntax.ReplaceAllString(text, "$1$2")
		}
	}
	saidTwice := (has["year-month"] && has["months"]) || (has["clock"] && (has["minutes"] || has["seconds"]))
	return strings.TrimSpace(text) == "" && !saidTwice
}

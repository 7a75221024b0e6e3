package proxy

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// enclose puts a filter in parentheses. Electric joins a shape's filter and a subset's
// with AND as text, and an OR in either would otherwise reach across it.
func enclose(clause string) string { return "(" + clause + ")" }

// scanClause checks that a piece of SQL cannot leave the parentheses that it is put in,
// and returns the numbers of its placeholders. Whatever two SQL lexers might end at
// different places is refused rather than understood. Errors continue a sentence whose
// subject is the clause.
func scanClause(clause string) (placeholders map[string]bool, err error) {
	if !utf8.ValidString(clause) || strings.Contains(clause, "\x00") {
		return nil, errors.New("has a NUL or is not UTF-8")
	}
	placeholders = map[string]bool{}
	depth := 0
	for rest := clause; rest != ""; {
		first := rest[:1]
		if strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*") || strings.HasPrefix(rest, "*/") {
			return nil, errors.New("has a comment")
		}
		rest = rest[1:]
		switch first {
		case `'`, `"`:
			// A doubled quote reads as two adjacent pieces, which cover the same text.
			inside, after, closed := strings.Cut(rest, first)
			if !closed {
				return nil, errors.New("has a quote that is not closed")
			}
			if first == `'` && strings.HasSuffix(inside, `\`) {
				// This quote ends an ordinary string, but may not end an E'' string.
				return nil, errors.New("has a backslash before a quote; pass that value as a parameter")
			}
			rest = after
		case "$":
			after := strings.TrimLeft(rest, "0123456789")
			if after == rest {
				return nil, errors.New("has a $ that starts no placeholder")
			}
			placeholders[rest[:len(rest)-len(after)]] = true
			rest = after
		case ";":
			return nil, errors.New("has a semicolon")
		case "(":
			depth++
		case ")":
			if depth--; depth < 0 {
				return nil, errors.New("closes a parenthesis that it did not open")
			}
		}
	}
	if depth > 0 {
		return nil, errors.New("has a parenthesis that is not closed")
	}
	return placeholders, nil
}

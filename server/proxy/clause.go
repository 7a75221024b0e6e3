package proxy

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// parenthesize puts a filter in parentheses, so that nothing joined to it as text can bind to a part of it.
func parenthesize(clause string) string { return "(" + clause + ")" }

// scannedClause is what scanClause found outside quotes.
type scannedClause struct {
	// placeholders has the number of each $n.
	placeholders map[string]bool
	hasOR        bool
}

// scanClause checks that a piece of SQL cannot leave the parentheses that it is put in.
// Whatever two SQL lexers might end at different places is refused rather than understood.
// Errors continue a sentence whose subject is the clause.
func scanClause(clause string) (*scannedClause, error) {
	if !utf8.ValidString(clause) || strings.Contains(clause, "\x00") {
		return nil, errors.New("has a NUL or is not UTF-8")
	}
	found := &scannedClause{placeholders: map[string]bool{}}
	depth := 0
	for rest := clause; rest != ""; {
		word := leadingWord(rest)
		if word != "" {
			found.hasOR = found.hasOR || strings.EqualFold(word, "OR")
			rest = rest[len(word):]
			continue
		}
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
			found.placeholders[rest[:len(rest)-len(after)]] = true
			rest = after
		case ";":
			return nil, errors.New("has a semicolon")
		case "(":
			depth++
		case ")":
			depth--
			if depth < 0 {
				return nil, errors.New("closes a parenthesis that it did not open")
			}
		}
	}
	if depth > 0 {
		return nil, errors.New("has a parenthesis that is not closed")
	}
	return found, nil
}

// leadingWord returns the keyword or unquoted name that the text starts with, if any.
func leadingWord(text string) string {
	for i, c := range text {
		isLetter := c == '_' || c >= utf8.RuneSelf || unicode.IsLetter(c)
		continuesWord := i > 0 && unicode.IsDigit(c)
		if !isLetter && !continuesWord {
			return text[:i]
		}
	}
	return text
}

package query

import (
	"unicode"
	"unicode/utf8"
)

// like matches text as Postgres's LIKE does, or with fold as its ILIKE. It only
// ever returns to the last %, so no pattern takes more than quadratic time.
func like(pattern, text string, fold bool) bool {
	var retryPattern, retryText string
	canRetry := false
	for {
		if pattern != "" && pattern[0] == '%' {
			pattern = pattern[1:]
			retryPattern, retryText, canRetry = pattern, text, true
			continue
		}
		if text == "" {
			return pattern == ""
		}
		if pattern != "" {
			wild := pattern[0] == '_'
			if pattern[0] == '\\' {
				pattern = pattern[1:]
			}
			want, wantSize := utf8.DecodeRuneInString(pattern)
			got, gotSize := utf8.DecodeRuneInString(text)
			if wild || want == got || fold && unicode.ToLower(want) == unicode.ToLower(got) {
				pattern, text = pattern[wantSize:], text[gotSize:]
				continue
			}
		}
		if !canRetry {
			return false
		}
		_, size := utf8.DecodeRuneInString(retryText)
		retryText = retryText[size:]
		pattern, text = retryPattern, retryText
	}
}

// endsInEscape reports whether pattern ends in a backslash that escapes nothing.
func endsInEscape(pattern string) (open bool) {
	for i := range len(pattern) {
		open = !open && pattern[i] == '\\'
	}
	return open
}

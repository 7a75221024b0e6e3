package scan

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	escapeNames = `"\/bfnrt`
	escapeBytes = "\"\\/\b\f\n\r\t"
)

// Text reads a string. The result may share memory with the input.
func (s *Scanner) Text() string {
	raw, escaped := s.rawString()
	if !escaped {
		return raw
	}
	var out strings.Builder
	out.Grow(len(raw))
	for {
		plain, rest, found := strings.Cut(raw, `\`)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		if rest[0] != 'u' {
			out.WriteByte(escapeBytes[strings.IndexByte(escapeNames, rest[0])])
			raw = rest[1:]
			continue
		}
		r, _ := parseHex4(rest[1:])
		raw = rest[5:]
		if utf16.IsSurrogate(r) && strings.HasPrefix(raw, `\u`) {
			low, _ := parseHex4(raw[2:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r = pair
				raw = raw[6:]
			}
		}
		out.WriteRune(r)
	}
}

// rawString reads a string and checks its escapes, but leaves them in place.
func (s *Scanner) rawString() (raw string, escaped bool) {
	if !s.expect('"') {
		return "", false
	}
	text, start := s.text, s.pos
	for at := start; at < len(text); at++ {
		c := text[at]
		if rest := text[at:]; len(rest) >= 8 {
			plain := countPlainBytes(rest)
			// Stop on the first special byte or, if there is none, on the last of the eight.
			at += min(plain, 7)
			if plain == 8 {
				continue
			}
			c = text[at]
		} else if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		if c == '"' {
			s.pos = at + 1
			return text[start:at], escaped
		}
		size := escapeSize(text[at:])
		if size == 0 {
			s.pos = at
			s.failExpected("a character or an escape")
			return "", false
		}
		escaped = true
		at += size - 1
	}
	s.pos = len(text)
	s.failExpected("'\"'")
	return "", false
}

// countPlainBytes returns how many of text's first eight bytes come before a quote, a backslash or
// a control character. It tests them at once, because Go's loops are slow in WebAssembly.
func countPlainBytes(text string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	_ = text[7]
	word := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	// A subtraction sets the high bit of the first byte that is too small for it.
	found := (word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)
	return bits.TrailingZeros64(found&^word&highs) / 8
}

// escapeSize returns the length of the escape that text starts with, or 0.
func escapeSize(text string) int {
	if len(text) < 2 || text[0] != '\\' {
		return 0
	}
	if strings.IndexByte(escapeNames, text[1]) >= 0 {
		return 2
	}
	if _, ok := parseHex4(text[2:]); ok && text[1] == 'u' {
		return 6
	}
	return 0
}

// parseHex4 reads the four hexadecimal digits of a \u escape.
func parseHex4(text string) (rune, bool) {
	if len(text) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(text[:4], 16, 16)
	return rune(n), err == nil
}

// AppendText appends text to dst as a JSON string.
func AppendText(dst []byte, text string) []byte {
	const digits = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); i++ {
		for len(text)-i > 8 && countPlainBytes(text[i:]) == 8 {
			i += 8
		}
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, text[start:i]...)
		if c < ' ' {
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		} else {
			dst = append(dst, '\\', c)
		}
		start = i + 1
	}
	return append(append(dst, text[start:]...), '"')
}

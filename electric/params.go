package electric

import (
	"strings"

	"github.com/tabstep/tabstep/internal/sorting"
)

// queryParams has the values of a query string by name. It does what url.Values would, whose package would
// add 10 KB to every visit's download.
type queryParams map[string][]string

func (p queryParams) set(name, value string) { p[name] = []string{value} }

// encode sorts the parameters by name.
func (p queryParams) encode() string {
	var pairs []string
	for _, name := range sortedNames(p) {
		for _, value := range p[name] {
			pairs = append(pairs, escapeParam(name)+"="+escapeParam(value))
		}
	}
	return strings.Join(pairs, "&")
}

func sortedNames[Value any](byName map[string]Value) (names []string) {
	for name := range byName {
		names = append(names, name)
	}
	sorting.By(names, strings.Compare)
	return names
}

func escapeParam(text string) string {
	const hexDigits = "0123456789ABCDEF"
	var escaped []byte
	for _, c := range []byte(text) {
		isUnreserved := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-_.~", c) >= 0
		switch {
		case isUnreserved:
			escaped = append(escaped, c)
		case c == ' ':
			escaped = append(escaped, '+')
		default:
			escaped = append(escaped, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return string(escaped)
}

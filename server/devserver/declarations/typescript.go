package declarations

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// formatList puts the items, with commas between them, into format. It returns nothing if there are none.
func formatList(format string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return fmt.Sprintf(format, strings.Join(items, ", "))
}

var identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

// property writes a name as the key of an object literal.
func property(name string) string {
	if identifier.MatchString(name) {
		return name
	}
	return quote(name)
}

// member writes the expression that reads an object's property.
func member(object, name string) string {
	if identifier.MatchString(name) {
		return object + "." + name
	}
	return object + "[" + quote(name) + "]"
}

// quote writes a string literal. It has no line break or invisible character, so it is safe in a comment too.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u{%x}`, r)
		}
	}
	return "'" + out.String() + "'"
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return strings.Join(quoted, ", ")
}

package pg

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	elementSyntax = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|(?:[^{},"\\\s]|\\.)(?:\s*(?:[^{},"\\\s]|\\.))*`)
	// outlineSyntax is an array whose elements have each been replaced by an e.
	outlineSyntax = regexp.MustCompile(`^(?:\{\}|\{+e(?:(?:,|\}+,\{+)e)*\}+)$`)
	boundsSyntax  = regexp.MustCompile(`^(?:\[-?\d+:-?\d+\])+=`)
	escapeSyntax  = regexp.MustCompile(`(?s)\\(.)`)
)

// ArrayElements reads an array's text, and flattens it as ANY and @> do.
func ArrayElements(text string) ([]Value, error) {
	var elements []Value
	outline := elementSyntax.ReplaceAllStringFunc(boundsSyntax.ReplaceAllString(text, ""), func(raw string) string {
		element := Value{Valid: !strings.EqualFold(raw, "null")}
		if raw[0] == '"' {
			raw = raw[1 : len(raw)-1]
		}
		if element.Valid {
			element.Text = escapeSyntax.ReplaceAllString(raw, "$1")
		}
		elements = append(elements, element)
		return "e"
	})
	outline = strings.Join(strings.Fields(outline), "")
	if !outlineSyntax.MatchString(outline) || strings.Count(outline, "{") != strings.Count(outline, "}") {
		return nil, fmt.Errorf("%q is not a valid array", text)
	}
	return elements, nil
}

// ArrayOf formats a one-dimensional array that may hold NULLs.
func ArrayOf(elements []Value) string {
	items := make([]string, len(elements))
	for i, element := range elements {
		items[i] = "NULL"
		if element.Valid {
			items[i] = quoteElement(element.Text)
		}
	}
	return braces(items)
}

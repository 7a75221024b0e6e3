package pg

import (
	"encoding/json"
	"strings"
)

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Array formats a one-dimensional array without NULLs.
func Array(elements ...string) string {
	quoted := make([]string, len(elements))
	for i, element := range elements {
		quoted[i] = quoteElement(element)
	}
	return braces(quoted)
}

func braces(items []string) string { return "{" + strings.Join(items, ",") + "}" }

func quoteElement(text string) string {
	if text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, "{},\"\\ \t\n\r\v\f") {
		return `"` + elementEscapes.Replace(text) + `"`
	}
	return text
}

// arrayFromJSON formats a JSON array as a Postgres array. It takes the nesting from the value, as Postgres ignores
// declared dimensions.
func (t Type) arrayFromJSON(raw json.RawMessage) (string, error) {
	var elements []json.RawMessage
	if err := json.Unmarshal(raw, &elements); err != nil {
		return "", err
	}
	items := make([]string, len(elements))
	for i, element := range elements {
		var err error
		items[i], err = t.elementFromJSON(element)
		if err != nil {
			return "", err
		}
	}
	return braces(items), nil
}

func (t Type) elementFromJSON(raw json.RawMessage) (string, error) {
	if raw[0] == '[' {
		return t.arrayFromJSON(raw)
	}
	value, err := Type{Name: t.Name}.FromJSON(raw)
	if !value.Valid {
		return "NULL", err
	}
	return quoteElement(value.Text), err
}

package proxy

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// claimPath is the path to a value in a token. It is written as a name, or as a list of names
// for a nested value. Dots cannot separate them, since names are often URLs.
type claimPath []string

func (c *claimPath) UnmarshalJSON(text []byte) error {
	var name string
	if json.Unmarshal(text, &name) == nil && name != "" {
		*c = claimPath{name}
		return nil
	}
	if json.Unmarshal(text, (*[]string)(c)) != nil || len(*c) == 0 {
		return errors.New(`a claim is a name, like "sub", or a path, like ["app", "team"]`)
	}
	return nil
}

func (c claimPath) String() string { return strings.Join(c, ".") }

func (c claimPath) valueIn(claims map[string]any) any {
	var value any = claims
	for _, name := range c {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	return value
}

// text returns the claim's value as Postgres text, or false if the token has no usable one.
func (c claimPath) text(claims map[string]any) (string, bool) {
	value := c.valueIn(claims)
	if list, ok := value.([]any); ok {
		return arrayText(list)
	}
	return scalarText(value)
}

// lists reports whether the claim is a value that is spelt as wanted, or a list with one.
func (c claimPath) lists(claims map[string]any, wanted string) bool {
	value := c.valueIn(claims)
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	return slices.ContainsFunc(list, func(element any) bool {
		text, ok := scalarText(element)
		return ok && text == wanted
	})
}

func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		// All users without a value would otherwise share the rows of the empty one.
		return value, value != ""
	case json.Number:
		return value.String(), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

// arrayText formats a list as a Postgres array. It quotes every element, so that none can pass for two, or for NULL.
func arrayText(list []any) (string, bool) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	elements := make([]string, len(list))
	for i, value := range list {
		text, ok := scalarText(value)
		if !ok {
			return "", false
		}
		elements[i] = `"` + escape.Replace(text) + `"`
	}
	return "{" + strings.Join(elements, ",") + "}", true
}

package pg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	numberSyntax = regexp.MustCompile(`^(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})?|NaN|-?Infinity)$`)
	uuidSyntax   = regexp.MustCompile(`^(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	arraySyntax  = regexp.MustCompile(`^(?s)(?:(?:\[-?\d+:-?\d+\])+=)?\{.*\}$`)
	integerBits  = map[string]int{"int2": 16, "int4": 32, "int8": 64}
	booleans     = map[string]string{"t": "t", "true": "t", "f": "f", "false": "f"}
)

// Canonical checks text against the type and returns it as replication would
// write it, so that equal keys are equal strings. Types that it does not know
// pass unchanged.
func (t Type) Canonical(text string) (string, error) {
	out := text
	ok := true
	switch family := t.Family(); {
	case t.Dims > 0:
		ok = arraySyntax.MatchString(text)
	case family == Boolean:
		out, ok = booleans[strings.ToLower(text)]
	case integerBits[t.Name] > 0:
		n, err := strconv.ParseInt(text, 10, integerBits[t.Name])
		out = strconv.FormatInt(n, 10)
		ok = err == nil
	case family == Number:
		ok = numberSyntax.MatchString(text)
	case family == UUID:
		out = strings.ToLower(text)
		ok = uuidSyntax.MatchString(text)
	case family == DateTime:
		out, ok = canonicalDateTime(t.Name, text)
	case t.IsJSON():
		ok = json.Valid([]byte(text))
	}
	if !ok {
		return "", fmt.Errorf("%q is not a valid %s", text, strings.TrimSuffix(t.String(), "?"))
	}
	return out, nil
}

// CastToText returns a value as a cast to text writes it, which is the form in Electric's snapshots. text may be in
// that form already, or in replication's.
func (t Type) CastToText(text string) string {
	switch {
	case t.Dims > 0:
		return text
	case t.Name == "bool":
		return strconv.FormatBool(strings.HasPrefix(text, "t"))
	case t.Name != "inet" || strings.Contains(text, "/"):
		return text
	case strings.Contains(text, ":"):
		return text + "/128"
	}
	return text + "/32"
}

// IsJSON reports whether a value of the type is one JSON document.
func (t Type) IsJSON() bool { return t.Dims == 0 && (t.Name == "json" || t.Name == "jsonb") }

// FromJSON converts well-formed JSON to a value. A string is taken as Postgres
// text; numbers, booleans and arrays are converted, and objects for json columns.
func (t Type) FromJSON(raw json.RawMessage) (Value, error) {
	text := string(bytes.TrimSpace(raw))
	switch {
	case text == "null":
		return Value{}, nil
	case text[0] == '"':
		if err := json.Unmarshal(raw, &text); err != nil {
			return Value{}, err
		}
	case text[0] == '[' && t.Dims > 0:
		array, err := t.arrayFromJSON(raw)
		return Text(array), err
	case (text[0] == '[' || text[0] == '{') && !t.IsJSON():
		return Value{}, errors.New("a JSON array needs an array or json column, and a JSON object a json column")
	}
	text, err := t.Canonical(text)
	return Text(text), err
}

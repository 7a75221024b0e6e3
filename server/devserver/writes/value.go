package writes

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// ISO 8601 has a year zero and signs, where Postgres has BC.
var isoYear = regexp.MustCompile(`^([+-]\d{4,7}|0000)(-\d\d-\d\d.*)$`)

// toValue turns an upload's value into Postgres's text.
func toValue(t pg.Type, raw json.RawMessage) (pg.Value, error) {
	switch {
	case string(raw) == "null" && (t.Nullable || !t.IsJSON()):
		return pg.Value{}, nil
	case t.IsJSON():
		// Where a column cannot be NULL, null can only be JSON's.
		return pg.Text(string(raw)), nil
	case t.Dims > 0:
		return toArray(t, raw)
	case t.OverflowsFloat(strings.Trim(string(raw), `"`)):
		return pg.Value{}, fmt.Errorf("%s is out of range for %s", raw, t.Name)
	case raw[0] != '"':
		return t.FromJSON(raw)
	}
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		return pg.Value{}, err
	}
	if strings.Contains(text, "\x00") {
		return pg.Value{}, errors.New("text cannot hold the character U+0000")
	}
	if m := isoYear.FindStringSubmatch(text); m != nil && t.Family() == pg.DateTime {
		year, _ := strconv.Atoi(m[1]) // the pattern has checked it
		if year < 1 {
			text = fmt.Sprintf("%04d%s BC", 1-year, m[2])
		} else {
			text = fmt.Sprintf("%04d%s", year, m[2])
		}
	}
	text, err := t.Canonical(text)
	return pg.Text(text), err
}

// toArray turns a JSON array into Postgres's text. It takes the nesting from the value, except in an array of JSON,
// whose elements may be arrays themselves.
func toArray(t pg.Type, raw json.RawMessage) (pg.Value, error) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return pg.Value{}, fmt.Errorf("%s needs a JSON array", strings.TrimSuffix(t.String(), "?"))
	}
	element := pg.Type{Name: t.Name, Nullable: true}
	nested := len(items) > 0 && items[0][0] == '[' && !element.IsJSON()
	if nested {
		element = pg.Type{Name: t.Name, Dims: 1}
	}
	values := make([]pg.Value, len(items))
	rows := make([]string, len(items))
	for i, item := range items {
		var err error
		values[i], err = toValue(element, item)
		if err != nil {
			return pg.Value{}, err
		}
		rows[i] = values[i].Text
		if nested && !values[i].Valid {
			return pg.Value{}, errors.New("an array of arrays cannot have null in place of an array")
		}
	}
	if nested {
		return pg.Text("{" + strings.Join(rows, ",") + "}"), nil
	}
	return pg.Text(pg.ArrayOf(values)), nil
}

// KeyJSON turns Postgres's text into the form that an op's key has.
func KeyJSON(t pg.Type, text string) json.RawMessage {
	switch t.Name {
	case "int2", "int4", "float4", "float8":
		if json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
	case "bool":
		return json.RawMessage(t.CastToText(text))
	case "timestamp":
		text = strings.Replace(text, " ", "T", 1)
	case "timestamptz":
		if at, err := time.Parse("2006-01-02 15:04:05-07", text); err == nil {
			text = at.UTC().Format("2006-01-02T15:04:05.000000Z")
		}
	}
	quoted, _ := json.Marshal(text) // Any string can be encoded.
	return quoted
}

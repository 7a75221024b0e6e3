package table

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/scan"
)

// This file writes values for a server, as opposed to the page.

// AppendForServer appends a value as JSON that Postgres's json_populate_record reads:
// a cell, except that JSON stands for itself and years are as Postgres writes them.
func (t Type) AppendForServer(dst []byte, v Value) []byte {
	return t.appendForServer(dst, scan.New(string(t.AppendCell(nil, v))))
}

func (t Type) appendForServer(dst []byte, cell *scan.Scanner) []byte {
	switch first := cell.Peek(); {
	case first == '[':
		dst = append(dst, '[')
		start := len(dst)
		for range cell.Elements() {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = t.appendForServer(dst, cell)
		}
		return append(dst, ']')
	case cell.Null():
		return append(dst, "null"...)
	case !t.Ordered(): // Only the JSON types have no order. Their text goes in unquoted.
		return append(dst, cell.Scalar()...)
	case first != '"':
		bare := cell.Scalar()
		if bare == "-0" {
			// As a number it would lose its sign to JSON.stringify.
			return scan.AppendText(dst, bare)
		}
		return append(dst, bare...)
	}
	return scan.AppendText(dst, t.scalarText(cell))
}

// PostgresText writes a value that is not NULL as Postgres reads it.
func (t Type) PostgresText(v Value) string {
	return t.literal(scan.New(string(t.AppendCell(nil, v))))
}

// literal turns a cell into Postgres's text: an array literal, or a scalar.
func (t Type) literal(cell *scan.Scanner) string {
	if cell.Peek() != '[' {
		return t.scalarText(cell)
	}
	var elements []string
	for range cell.Elements() {
		switch {
		case cell.Peek() == '[':
			elements = append(elements, t.literal(cell))
		case cell.Null():
			elements = append(elements, "NULL")
		default:
			elements = append(elements, ArrayElement(t.literal(cell)))
		}
	}
	return "{" + strings.Join(elements, ",") + "}"
}

// Escape puts a backslash before each backslash in a text, and before each of some other characters.
func Escape(text, others string) string {
	for _, special := range `\` + others {
		text = strings.ReplaceAll(text, string(special), `\`+string(special))
	}
	return text
}

// ArrayElement quotes text as an element of a Postgres array.
func ArrayElement(text string) string { return `"` + Escape(text, `"`) + `"` }

func (t Type) scalarText(cell *scan.Scanner) string {
	if t.Name == "date" || strings.HasPrefix(t.Name, "timestamp") {
		return postgresYear(cell.Scalar())
	}
	return cell.Scalar()
}

// postgresYear rewrites ISO 8601's signed years, which Postgres does not read.
func postgresYear(dateTime string) string {
	end := strings.IndexByte(dateTime[1:], '-') + 1
	year, err := strconv.Atoi(dateTime[:end])
	if err != nil {
		return dateTime
	}
	era := ""
	if year <= 0 {
		year = 1 - year
		era = " BC"
	}
	return fmt.Sprintf("%04d%s%s", year, dateTime[end:], era)
}

package rows

import (
	"strings"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A Size measures some rows.
type Size struct{ Rows, Bytes int }

// Reaches reports whether s has as many rows as the limit, or as many bytes.
func (s Size) Reaches(limit Size) bool { return s.Rows >= limit.Rows || s.Bytes >= limit.Bytes }

// RowBytes returns an SQL expression for the size of a row's texts and blobs. SQLite knows a
// value's size without reading it.
func RowBytes(d *table.Declaration) string {
	terms := []string{"0"}
	for _, column := range d.Columns {
		if class := column.Type.Class(); class == table.Text || class == table.Blob {
			terms = append(terms, bytesOf(column))
		}
	}
	return sumOf(terms)
}

// SearchedBytes is [RowBytes] for the columns that are indexed as full text.
func SearchedBytes(d *table.Declaration) string {
	var terms []string
	for _, column := range d.Search {
		terms = append(terms, bytesOf(d.Columns[column]))
	}
	return sumOf(terms)
}

func bytesOf(column table.Column) string {
	return "coalesce(octet_length(" + sqlite.Quote(column.Name) + "), 0)"
}

// sumOf nests its halves, since SQLite limits the depth of an expression.
func sumOf(terms []string) string {
	if len(terms) <= 8 {
		return strings.Join(terms, " + ")
	}
	half := len(terms) / 2
	return "(" + sumOf(terms[:half]) + ") + (" + sumOf(terms[half:]) + ")"
}

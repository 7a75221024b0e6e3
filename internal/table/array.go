package table

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/scan"
)

// An array is stored as JSON text, nested as in Postgres, with each element in the
// form that the page receives. So SQLite's JSON functions work on it.

// MaxDimensions is Postgres's limit.
const MaxDimensions = 6

var errElement = errors.New("bad array element")

// arrayParser turns a Postgres array literal into the stored form.
// https://www.postgresql.org/docs/current/arrays.html#ARRAYS-IO
type arrayParser struct {
	textReader
	elementKind *kind
	delimiter   string
	out         []byte
}

// ParseArray is [Type.Parse] for an array with the given delimiter between its elements.
func (t Type) ParseArray(text, delimiter string) (Value, bool) {
	if strings.HasPrefix(text, "[") {
		// JavaScript arrays start at 0, so lower bounds have nowhere to go.
		_, text, _ = strings.Cut(text, "=")
	}
	p := arrayParser{textReader{rest: text}, t.kind, delimiter, make([]byte, 0, len(text)+16)}
	p.list(1)
	stored := string(p.out)
	return TextValue(stored), p.done() && isRectangular(stored)
}

// isRectangular reports whether a stored array is one that Postgres can hold. An uneven array could compare equal to
// one that differs from it, and no server would take it.
func isRectangular(stored string) bool {
	if strings.Count(stored, "[") == 1 {
		return true
	}
	s := scan.New(stored)
	readDimensions(s)
	return s.End() == nil
}

// readDimensions reads a value and returns its dimensions. It fails s if they are uneven.
func readDimensions(s *scan.Scanner) []int {
	if s.Peek() != '[' {
		s.Skip()
		return nil
	}
	var inner []int
	length := 0
	for i := range s.Elements() {
		next := readDimensions(s)
		differsFromPrevious := i > 0 && !slices.Equal(next, inner)
		hasEmptyDimension := slices.Contains(next, 0)
		if differsFromPrevious || hasEmptyDimension {
			s.Fail(errElement)
		}
		inner = next
		length = i + 1
	}
	return append(inner, length)
}

// list reads from an opening brace to its match.
func (p *arrayParser) list(depth int) {
	p.expect("{")
	p.failIf(depth > MaxDimensions)
	p.out = append(p.out, '[')
	for first := true; !p.failed && !p.accept("}"); first = false {
		if !first {
			p.expect(p.delimiter)
			p.out = append(p.out, ',')
		}
		if strings.HasPrefix(p.rest, "{") {
			p.list(depth + 1)
		} else {
			p.copyElement()
		}
	}
	p.out = append(p.out, ']')
}

// copyElement reads one scalar or NULL, and appends its stored form.
func (p *arrayParser) copyElement() {
	text, null := p.element()
	if null {
		p.out = append(p.out, "null"...)
		return
	}
	v, ok := p.elementKind.parse(text)
	if !ok {
		p.failed = true
		return
	}
	p.out = p.elementKind.render(p.out, v)
}

// element reads one element's text, without its quotes and escapes.
func (p *arrayParser) element() (text string, null bool) {
	if !p.accept(`"`) {
		end := max(0, strings.IndexAny(p.rest, p.delimiter+`{}"`))
		p.failIf(end == 0)
		text, p.rest = p.rest[:end], p.rest[end:]
		return text, text == "NULL"
	}
	var out strings.Builder
	for !p.accept(`"`) {
		p.accept(`\`)
		if p.rest == "" {
			p.failed = true
			break
		}
		out.WriteByte(p.rest[0])
		p.rest = p.rest[1:]
	}
	return out.String(), false
}

// copyArray reads an array written as JSON and appends its stored form.
func copyArray(dst []byte, elementKind *kind, s *scan.Scanner, depth int) []byte {
	if depth > MaxDimensions {
		s.Fail(errElement)
	}
	dst = append(dst, '[')
	for i := range s.Elements() {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case s.Peek() == '[':
			dst = copyArray(dst, elementKind, s, depth+1)
		case s.Null():
			dst = append(dst, "null"...)
		default:
			v, ok := elementKind.parse(s.Scalar())
			if ok {
				dst = elementKind.render(dst, v)
			} else {
				s.Fail(errElement)
			}
		}
	}
	return append(dst, ']')
}

// flatArray is a stored array's elements in order, and its length in each dimension.
type flatArray struct {
	elements   []Value
	dimensions []int
}

func flatten(elementKind *kind, v Value) flatArray {
	var flat flatArray
	flat.read(elementKind, scan.New(v.Bytes), 0)
	return flat
}

func (f *flatArray) read(elementKind *kind, s *scan.Scanner, depth int) {
	if depth == len(f.dimensions) {
		f.dimensions = append(f.dimensions, 0)
	}
	for i := range s.Elements() {
		f.dimensions[depth] = i + 1
		switch {
		case s.Peek() == '[':
			f.read(elementKind, s, depth+1)
		case s.Null():
			f.elements = append(f.elements, NullValue)
		default:
			v, _ := elementKind.parse(s.Scalar())
			f.elements = append(f.elements, v)
		}
	}
}

func compareArrays(elementKind *kind, a, b Value) int {
	x, y := flatten(elementKind, a), flatten(elementKind, b)
	return cmp.Or(
		slices.CompareFunc(x.elements, y.elements, Type{kind: elementKind}.Compare),
		cmp.Compare(len(x.dimensions), len(y.dimensions)),
		slices.Compare(x.dimensions, y.dimensions),
	)
}

// Contains reports whether array has every element of wanted, as Postgres's @>
// does: a NULL element equals nothing.
func (t Type) Contains(array, wanted Value) bool {
	have := flatten(t.kind, array).elements
	for _, want := range flatten(t.kind, wanted).elements {
		equal := func(v Value) bool { return v.Class != Null && t.kind.compare(v, want) == 0 }
		if want.Class == Null || !slices.ContainsFunc(have, equal) {
			return false
		}
	}
	return true
}

// Elements returns the elements of an array without their nesting, or a scalar by itself.
func (t Type) Elements(v Value) []Value {
	if !t.Array {
		return []Value{v}
	}
	return flatten(t.kind, v).elements
}

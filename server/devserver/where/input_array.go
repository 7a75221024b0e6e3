package where

import (
	"regexp"
	"slices"
	"strings"
)

const maxArrayDepth = 6

// To Electric, a backslash outside quotes is an ordinary character.
var arrayElementSyntax = regexp.MustCompile(`^(?s)(?:"(?:[^"\\]|\\.)*"|[^{",}][^,}]*)`)

// arrayElements reads an array as Electric does, and returns the elements that are not NULL.
func arrayElements(text string) ([]string, bool) {
	if text == "{}" {
		return nil, true
	}
	reader := arrayReader{rest: text}
	_, ok := reader.array(1)
	// Electric allows one space after the array, and no more.
	return reader.elements, ok && len(reader.rest) <= 1 && strings.Trim(reader.rest, spaces) == ""
}

type arrayReader struct {
	rest     string
	elements []string
}

func (r *arrayReader) nextIs(symbol string) bool {
	return strings.HasPrefix(strings.TrimLeft(r.rest, spaces), symbol)
}

func (r *arrayReader) accept(symbol string) bool {
	found := r.nextIs(symbol)
	if found {
		_, r.rest, _ = strings.Cut(r.rest, symbol)
	}
	return found
}

// array reads from one brace to its match, and returns the length of each dimension.
func (r *arrayReader) array(depth int) (lengths []int, ok bool) {
	if depth > maxArrayDepth || !r.accept("{") {
		return nil, false
	}
	var first []int
	for count := 1; ; count++ {
		var inner []int
		if r.nextIs("{") {
			inner, ok = r.array(depth + 1)
		} else {
			ok = r.element()
		}
		if count == 1 {
			first = inner
		}
		if !ok || !slices.Equal(inner, first) {
			return nil, false
		}
		if !r.accept(",") {
			return append([]int{count}, first...), r.accept("}")
		}
	}
}

func (r *arrayReader) element() bool {
	r.rest = strings.TrimLeft(r.rest, spaces)
	raw := arrayElementSyntax.FindString(r.rest)
	r.rest = r.rest[len(raw):]
	raw = strings.TrimRight(raw, spaces)
	switch {
	case raw == "":
		return false
	case raw[0] == '"':
		r.elements = append(r.elements, raw[1:len(raw)-1])
	case !strings.EqualFold(raw, "null"):
		r.elements = append(r.elements, raw)
	}
	return true
}

// Package scan reads JSON in one pass, without reflection, and without copying
// strings that hold no escapes. Every synced row passes through it, which is
// why encoding/json is not used here. It knows nothing of tables.
package scan

import (
	"fmt"
	"iter"
)

// MaxDepth bounds recursion on hostile input.
const MaxDepth = 1000

// A Scanner reads one JSON text. After its first error every method does
// nothing, so callers check once, with [Scanner.End].
type Scanner struct {
	text  string
	pos   int
	depth int
	err   error
}

// New returns a Scanner at the start of text.
func New(text string) *Scanner { return &Scanner{text: text} }

// Fail stops the scanner with err, unless it has stopped already.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.text)
}

func (s *Scanner) failExpected(what string) {
	if s.pos >= len(s.text) {
		s.Fail(fmt.Errorf("the JSON ends early, at byte %d", len(s.text)))
		return
	}
	s.Fail(fmt.Errorf("expected %s at byte %d of the JSON", what, s.pos))
}

// End returns the first error, counting unread input as one.
func (s *Scanner) End() error {
	s.Peek() // Skips trailing white space.
	if s.pos < len(s.text) {
		s.failExpected("the end")
	}
	return s.err
}

// Peek skips white space, and returns the first byte of the next token, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// accept consumes c if it is the next token, and reports whether it was.
func (s *Scanner) accept(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.pos++
	return true
}

// expect consumes c, or fails the scanner. It reports whether the scanner is still free of errors.
func (s *Scanner) expect(c byte) bool {
	if !s.accept(c) {
		s.failExpected("'" + string(c) + "'")
	}
	return s.err == nil
}

// enter consumes the bracket that opens an array or object, and reports whether a member follows.
func (s *Scanner) enter(open, end byte) bool {
	s.depth++
	if s.depth > MaxDepth {
		s.Fail(fmt.Errorf("the JSON is nested more than %d deep", MaxDepth))
	}
	return s.expect(open) && !s.leave(end)
}

// leave consumes the closing bracket if it is next, and reports whether it was.
func (s *Scanner) leave(end byte) bool {
	if !s.accept(end) {
		return false
	}
	s.depth--
	return true
}

// Position returns how many bytes have been read.
func (s *Scanner) Position() int { return s.pos }

// FirstElement enters an array, and reports whether it has an element to read.
func (s *Scanner) FirstElement() bool { return s.enter('[', ']') }

// NextElement reports whether another element follows the one that was read.
func (s *Scanner) NextElement() bool { return !s.leave(']') && s.expect(',') }

// Elements steps through an array. The loop's body must read each element.
func (s *Scanner) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.FirstElement(); more && yield(i); i++ {
			more = s.NextElement()
		}
	}
}

// Fields steps through an object's names. The loop's body must read each value.
func (s *Scanner) Fields() iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := s.enter('{', '}'); more; more = !s.leave('}') && s.expect(',') {
			name := s.Text()
			if !s.expect(':') || !yield(name) {
				return
			}
		}
	}
}

// Null reads a null if one is next.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.Scalar() == "null" }

// Scalar reads a string, number, boolean or null, and returns its text.
func (s *Scanner) Scalar() string {
	if s.Peek() == '"' {
		return s.Text()
	}
	start := s.pos
	for _, word := range [...]string{"true", "false", "null"} {
		if end := start + len(word); end <= len(s.text) && s.text[start:end] == word {
			s.pos = end
			return word
		}
	}
	s.skipNumber()
	return s.text[start:s.pos]
}

func (s *Scanner) skipNumber() {
	s.acceptOneOf("-")
	if !s.acceptOneOf("0") {
		s.skipDigits()
	}
	if s.acceptOneOf(".") {
		s.skipDigits()
	}
	if s.acceptOneOf("eE") {
		s.acceptOneOf("+-")
		s.skipDigits()
	}
}

// acceptOneOf consumes the next byte if it is in set. It does not skip white space.
func (s *Scanner) acceptOneOf(set string) bool {
	for i := 0; i < len(set) && s.pos < len(s.text); i++ {
		if s.text[s.pos] == set[i] {
			s.pos++
			return true
		}
	}
	return false
}

func (s *Scanner) skipDigits() {
	start := s.pos
	for s.pos < len(s.text) && s.text[s.pos]-'0' <= 9 {
		s.pos++
	}
	if s.pos == start {
		s.failExpected("a value")
	}
}

// Skip reads any one value.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '{':
		for range s.Fields() {
			s.Skip()
		}
	case '[':
		for range s.Elements() {
			s.Skip()
		}
	case '"':
		s.rawString()
	default:
		s.Scalar()
	}
}

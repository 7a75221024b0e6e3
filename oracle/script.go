package oracle

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
)

// A Script is a history: one step to a line. docs/internals/laws.md lists the steps.
type Script []string

// Parse reads a script, leaving out blank lines and comments. A semicolon ends a step too.
func Parse(text string) (script Script) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for part := range strings.SplitSeq(line, ";") {
			part = strings.TrimSpace(part)
			if part != "" {
				script = append(script, part)
			}
		}
	}
	return script
}

func (s Script) String() string { return strings.Join(s, "\n") + "\n" }

// A step is a line taken apart.
type step struct {
	*World
	args []string
	// collection is the one that the line names after "in", or else the first.
	collection string
}

// impossible ends a step that cannot be taken in the present state.
type impossible string

func need(ok bool, what string) {
	if !ok {
		panic(impossible(what))
	}
}

// Play runs a script. A step that is impossible is an error, unless it starts with
// "maybe": a generated history cannot know which will be. A Go panic in the product
// is an error too, but not a [Violation].
func (w *World) Play(script Script) error {
	for _, line := range script {
		if err := w.try(line); err != nil {
			return fmt.Errorf("at %q: %w", line, err)
		}
	}
	return nil
}

func (w *World) try(line string) error {
	w.logf("%s", line)
	line, optional := strings.CutPrefix(line, "maybe ")
	return attempt(optional, func() { w.do(line) })
}

// attempt turns what ends a history into an error.
func attempt(optional bool, act func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case Violation:
			err = r
		case impossible:
			if !optional {
				err = Violation{"the script", "the step needs " + string(r)}
			}
		default:
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	act()
	return nil
}

// do takes a step, and then lets its messages run. Steps joined by " + " reach each
// tab as one.
func (w *World) do(line string) {
	parts := strings.Split(line, " + ")
	w.together = len(parts) > 1
	for _, part := range parts {
		words := strings.Fields(part)
		s := step{w, words[1:], collections[0]}
		if i := slices.Index(s.args, "in"); i >= 0 {
			s.args, s.collection = s.args[:i], s.args[i+1]
		}
		take := steps[words[0]]
		if take == nil {
			panic("there is no step " + words[0])
		}
		take(s)
		w.run()
	}
	w.endTogether()
	w.run()
}

// tab returns the tab that the step names first. "uploader" is the oldest with that role.
func (s step) tab() *tab {
	t := s.World.tab(s.args[0])
	if s.args[0] == "uploader" {
		t = find(s.tabs, func(t *tab) bool { return t.owns[uploads] })
	}
	need(t != nil, "an open tab")
	return t
}

// page returns that tab, whose page must be running.
func (s step) page() *tab {
	need(!s.tab().frozen, "a tab that is awake")
	return s.tab()
}

func (s step) source() *pageSource {
	source := s.page().sources[s.collection]
	need(source != nil, "a running source")
	return source
}

func (s step) query() *pageQuery {
	q := s.page().query(s.args[1])
	need(q != nil, "an open query")
	return q
}

func (s step) has(word string) bool { return slices.Contains(s.args, word) }

// option returns the number after a word, or otherwise if the step lacks the word.
func (s step) option(word string, otherwise int) int {
	if s.has(word) {
		return amount(s.wordAfter(word))
	}
	return otherwise
}

// wordAfter is empty if the step lacks the word.
func (s step) wordAfter(word string) string {
	if i := slices.Index(s.args, word); i >= 0 {
		return s.args[i+1]
	}
	return ""
}

func amount(word string) int {
	if word == "all" {
		return all
	}
	return number(strings.TrimPrefix(word, "v"))
}

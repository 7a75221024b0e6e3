package outbox

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/scan"
)

// This file has the body of an upload, which docs/reference/uploads.md describes.

// Content is what a write asks of the server.
type Content struct {
	// Action is empty unless the server is to run a function, with the JSON in Args.
	Action, Args string
	Ops          []Op
	// IsVersion2 is true if a server that knows only version 1 could misread the ops.
	IsVersion2 bool
}

// An Op is one row's part of a write.
type Op struct {
	Collection, Verb string
	Key, Values      scan.Object
	// Only version 2 has these.
	Changes, Expect, Refs scan.Object
}

// Encode returns the content as [Entry.Content] has it. In version 1 that is the list of ops. In
// version 2 it is an object, with the fields that follow the body's meta.
func (c Content) Encode() string {
	ops := make([]string, len(c.Ops))
	for i, op := range c.Ops {
		ops[i] = op.encode()
	}
	list := "[" + strings.Join(ops, ",") + "]"
	switch {
	case c.Action != "":
		return `{"action":` + scan.Quote(c.Action) + `,"args":` + c.Args + `,"ops":` + list + `}`
	case c.IsVersion2:
		return `{"ops":` + list + `}`
	}
	return list
}

func (op Op) encode() string {
	fields := scan.Object{
		{Name: "collection", JSON: scan.Quote(op.Collection)},
		{Name: "op", JSON: scan.Quote(op.Verb)},
		{Name: "key", JSON: op.Key.String()},
		{Name: "values", JSON: op.Values.String()},
	}
	optional := scan.Object{
		{Name: "changes", JSON: op.Changes.String()},
		{Name: "expect", JSON: op.Expect.String()},
		{Name: "refs", JSON: op.Refs.String()},
	}
	isEmpty := func(field scan.Field) bool { return field.JSON == "{}" }
	return slices.Concat(fields, slices.DeleteFunc(optional, isEmpty)).String()
}

// IsVersion2 reports whether the write's body is of that version.
func (e Entry) IsVersion2() bool { return strings.HasPrefix(e.Content, "{") }

// Body returns what the app's upload function is given, as JSON.
func (e Entry) Body() string {
	head := `"id":` + scan.Quote(e.ID) + `,"meta":` + e.Meta
	if e.IsVersion2() {
		return `{"v":2,` + head + `,` + strings.TrimPrefix(e.Content, "{")
	}
	return `{"v":1,` + head + `,"ops":` + e.Content + `}`
}

// DecodeContent undoes [Content.Encode].
func (e Entry) DecodeContent() (Content, error) {
	content := Content{IsVersion2: e.IsVersion2()}
	s := scan.New(e.Content)
	if !content.IsVersion2 {
		content.Ops = readOps(s)
		return content, s.End()
	}
	for name := range s.Fields() {
		switch name {
		case "action":
			content.Action = s.Text()
		case "args":
			content.Args = s.Raw()
		default:
			content.Ops = readOps(s)
		}
	}
	return content, s.End()
}

func readOps(s *scan.Scanner) (ops []Op) {
	for range s.Elements() {
		var op Op
		objects := map[string]*scan.Object{"key": &op.Key, "values": &op.Values, "changes": &op.Changes, "expect": &op.Expect, "refs": &op.Refs}
		for name := range s.Fields() {
			switch {
			case name == "collection":
				op.Collection = s.Text()
			case name == "op":
				op.Verb = s.Text()
			case objects[name] != nil:
				*objects[name] = s.Object()
			default:
				s.Skip()
			}
		}
		ops = append(ops, op)
	}
	return ops
}

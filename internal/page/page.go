// Package page owns the messages between a page and its runtime: a type for each command and each
// event. They travel as JSON, which a page parses natively, and "type" says which one it is.
//
// wasm/protocol generates the page's TypeScript from these types, and `make generate` runs it.
package page

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/table"
)

// A Command goes from a page to its runtime.
type Command interface{ commandType() string }

// An Event goes from a runtime to its page.
type Event interface{ eventType() string }

// CommandType returns what a command has as its "type".
func CommandType(command Command) string { return command.commandType() }

// EventType returns what an event has as its "type".
func EventType(event Event) string { return event.eventType() }

// DecodeCommands reads a JSON array of commands.
func DecodeCommands(text string) ([]Command, error) {
	var commands []Command
	list := scan.New(text)
	for range list.Elements() {
		start := list.Position()
		list.Skip()
		command, err := decodeCommand(text[start:list.Position()])
		if err != nil {
			return nil, err
		}
		commands = append(commands, command)
	}
	return commands, list.End()
}

func decodeCommand(text string) (Command, error) {
	name := typeField(text)
	for _, example := range Commands {
		if example.commandType() == name {
			command := reflect.New(reflect.TypeOf(example).Elem()).Interface().(Command)
			return command, json.Unmarshal([]byte(text), command)
		}
	}
	return nil, fmt.Errorf("the page sent a command of the unknown type %q", name)
}

// typeField returns the "type" of a JSON object, and reads no further.
func typeField(text string) string {
	object := scan.New(text)
	for name := range object.Fields() {
		if name == "type" {
			return object.Text()
		}
		object.Skip()
	}
	return ""
}

// AppendEvent appends an event as JSON.
func AppendEvent(dst []byte, event Event) []byte {
	dst = fmt.Appendf(dst, `{"type":%q`, event.eventType())
	if part, isPart := event.(*ResultPart); isPart {
		// To encode its rows would be to parse them, which takes longer than it took to write them.
		return fmt.Appendf(dst, `,"id":%d,"rows":%s}`, part.ID, []byte(part.Rows))
	}
	object, err := json.Marshal(event)
	if err != nil {
		// Only rows that tabstep itself has written wrongly can fail.
		panic(err)
	}
	if len(object) > len("{}") {
		dst = append(dst, ',')
	}
	return append(dst, object[len("{"):]...)
}

// A List builds a JSON array, such as the rows of an event.
type List struct{ text []byte }

// Add adds an element, which a function appends as JSON.
func (l *List) Add(appendElement func(dst []byte) []byte) {
	separator := byte(',')
	if len(l.text) == 0 {
		separator = '['
	}
	l.text = appendElement(append(l.text, separator))
}

// AddRow adds a row as an array of cells.
func (l *List) AddRow(d *table.Declaration, row table.ShownRow) {
	l.Add(func(dst []byte) []byte { return d.AppendCells(dst, row) })
}

// AddJSON adds an element that is JSON already.
func (l *List) AddJSON(text string) {
	l.Add(func(dst []byte) []byte { return append(dst, text...) })
}

// AddKept adds a stretch of the last result's rows.
func (l *List) AddKept(kept Kept) {
	l.Add(func(dst []byte) []byte { return fmt.Appendf(dst, `{"from":%d,"count":%d}`, kept.From, kept.Count) })
}

// AddRevised adds a new version of a row.
func (l *List) AddRevised(revised Revised) {
	l.Add(func(dst []byte) []byte {
		return fmt.Appendf(dst, `{"was":%d,"row":%s}`, revised.Was, []byte(revised.Row))
	})
}

// Bytes returns the size of the array so far.
func (l *List) Bytes() int { return len(l.text) }

// Take returns the array, and leaves the list empty.
func (l *List) Take() json.RawMessage {
	if len(l.text) == 0 {
		return json.RawMessage("[]")
	}
	unclosed := l.text
	l.text = nil
	return append(unclosed, ']')
}

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// A writer writes Go types as TypeScript, the way that encoding/json encodes them.
type writer struct {
	sources *goSources
	text    strings.Builder
	// declared has the named types that have been met, and unwritten those that are yet to be written.
	declared  map[reflect.Type]bool
	unwritten []reflect.Type
}

// writeMessage writes a command or an event, and returns its name.
func (w *writer) writeMessage(message any, tag, suffix string) string {
	t := reflect.TypeOf(message).Elem()
	name := t.Name() + suffix
	w.text.WriteString("\n")
	w.writeTypeComment(t, name)
	fmt.Fprintf(&w.text, "export interface %s {\n  type: '%s'\n", name, tag)
	w.writeFields(t)
	w.text.WriteString("}\n")
	return name
}

func (w *writer) writeUnion(name string, members []string) {
	fmt.Fprintf(&w.text, "\nexport type %s =\n  | %s\n", name, strings.Join(members, "\n  | "))
}

// writeNamedTypes writes the structs and the sets of strings that fields have referred to.
func (w *writer) writeNamedTypes() {
	for len(w.unwritten) > 0 {
		t := w.unwritten[0]
		w.unwritten = w.unwritten[1:]
		if t.Kind() == reflect.String {
			w.writeUnion(nameOf(t), w.sources.stringConstants(t))
			continue
		}
		w.text.WriteString("\n")
		w.writeTypeComment(t, nameOf(t))
		fmt.Fprintf(&w.text, "export interface %s {\n", nameOf(t))
		w.writeFields(t)
		w.text.WriteString("}\n")
	}
}

func (w *writer) writeFields(t reflect.Type) {
	for i := range t.NumField() {
		field := t.Field(i)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			w.writeFields(field.Type)
			continue
		}
		if name == "-" {
			continue
		}
		// A ts tag names the type of a field that Go has as raw JSON.
		typeName := field.Tag.Get("ts")
		if typeName == "" {
			typeName = w.typeOf(field.Type)
		}
		w.writeComment("  ", w.sources.comment(t, field.Name))
		if strings.HasPrefix(options, "omit") {
			fmt.Fprintf(&w.text, "  %s?: %s | undefined\n", name, typeName)
		} else {
			fmt.Fprintf(&w.text, "  %s: %s\n", name, typeName)
		}
	}
}

// writeTypeComment writes a Go type's comment, with the TypeScript name as its subject.
func (w *writer) writeTypeComment(t reflect.Type, name string) {
	subject := regexp.MustCompile(`^(An? )?` + t.Name() + `\b`)
	w.writeComment("", subject.ReplaceAllString(w.sources.comment(t, ""), name))
}

var docLink = regexp.MustCompile(`\[([\w.]+)\]`)

func (w *writer) writeComment(indent, comment string) {
	comment = docLink.ReplaceAllString(strings.TrimSpace(comment), "$1")
	if comment != "" {
		fmt.Fprintf(&w.text, "%s/** %s */\n", indent, strings.ReplaceAll(comment, "\n", "\n"+indent+" * "))
	}
}

// typeOf returns the TypeScript for a type, and has it written later if it has a name.
func (w *writer) typeOf(t reflect.Type) string {
	if t == reflect.TypeFor[json.RawMessage]() {
		return "Cell"
	}
	if t == reflect.TypeFor[string]() {
		return "string"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return "number"
	case reflect.Pointer:
		return w.typeOf(t.Elem())
	case reflect.Slice:
		return w.typeOf(t.Elem()) + "[]"
	case reflect.Map:
		return "Record<string, " + w.typeOf(t.Elem()) + ">"
	case reflect.String, reflect.Struct:
		if !w.declared[t] {
			w.declared[t] = true
			w.unwritten = append(w.unwritten, t)
		}
		return nameOf(t)
	}
	panic(fmt.Sprintf("the generator has no TypeScript for %v", t))
}

func nameOf(t reflect.Type) string { return cmp.Or(names[t], t.Name()) }

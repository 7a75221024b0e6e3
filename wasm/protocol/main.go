// Command protocol generates the TypeScript of the messages between a page and its runtime, with
// the error codes and limits that both sides have. `make generate` runs it, from the repository's root.
package main

import (
	"fmt"
	"log"
	"os"
	"reflect"
	"strings"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/scan"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime"
)

const outputPath = "web/src/bridge/protocol.ts"

const header = `// Generated from internal/page by "make generate". Do not edit.

/** A value as JSON. What JSON would round or cannot say is a string. */
export type Cell = string | number | boolean | null | Cell[]
`

// sourceSettings has the settings of each kind of source that wasm/runtime registers.
var sourceSettings = []reflect.Type{reflect.TypeFor[electric.Settings]()}

// names has the TypeScript name of each type whose Go name would be unclear without its package.
var names = map[reflect.Type]string{
	reflect.TypeFor[fault.Code]():          "ErrorCode",
	reflect.TypeFor[fault.Error]():         "Fault",
	reflect.TypeFor[query.Spec]():          "QuerySpec",
	reflect.TypeFor[nested.Spec]():         "NestedSpec",
	reflect.TypeFor[page.Collection]():     "CollectionSpec",
	reflect.TypeFor[page.Source]():         "SourceSpec",
	reflect.TypeFor[wire.RelativeChange](): "ChangeSpec",
	reflect.TypeFor[wire.Status]():         "StatusSpec",
	reflect.TypeFor[source.Request]():      "HttpRequest",
	reflect.TypeFor[source.Response]():     "HttpResponse",
	reflect.TypeFor[electric.Settings]():   "ElectricSettings",
	reflect.TypeFor[electric.Mode]():       "ElectricMode",
}

var constants = []struct {
	name  string
	value int
}{
	{"VERSION", wire.Version},
	{"ANY_VERSION", wire.AnyVersion},
	{"MAX_FILTER_CONDITIONS", page.MaxFilterConditions},
	{"MAX_FILTER_VALUES", page.MaxFilterValues},
	{"MAX_FILTER_DEPTH", page.MaxFilterDepth},
	{"MAX_NESTED_LEVELS", nested.MaxLevels},
	{"MAX_WRITE_OPS", page.MaxWriteOps},
	{"MAX_PREVIEW_BYTES", runtime.MaxPreviewBytes},
	{"MAX_JSON_DEPTH", scan.MaxDepth},
	{"MAX_ARRAY_DIMENSIONS", table.MaxDimensions},
}

func main() {
	if err := os.WriteFile(outputPath, []byte(generate(".")), 0o644); err != nil {
		log.Fatal(err)
	}
}

// generate returns the whole file. It reads the Go sources under root for their comments and constants.
func generate(root string) string {
	w := &writer{sources: newGoSources(root), declared: map[reflect.Type]bool{}}
	w.text.WriteString(header + "\n")
	for _, constant := range constants {
		fmt.Fprintf(&w.text, "export const %s = %d\n", constant.name, constant.value)
	}
	w.writeOwnCollection("OUTBOX", outbox.Declaration)
	w.writeOwnCollection("KEYS", outbox.KeysDeclaration)

	var commands, events, settings []string
	for _, command := range page.Commands {
		commands = append(commands, w.writeMessage(command, page.CommandType(command), "Command"))
	}
	w.writeUnion("Command", commands)
	for _, event := range page.Events {
		events = append(events, w.writeMessage(event, page.EventType(event), "Event"))
	}
	w.writeUnion("Event", events)
	for _, t := range sourceSettings {
		settings = append(settings, w.typeOf(t))
	}
	w.writeUnion("SourceSettings", settings)

	// No message has a field of these types.
	w.typeOf(reflect.TypeFor[outbox.KeyState]())
	w.typeOf(reflect.TypeFor[page.Kept]())
	w.typeOf(reflect.TypeFor[page.Revised]())
	w.typeOf(reflect.TypeFor[source.Request]())
	w.typeOf(reflect.TypeFor[source.Response]())
	w.writeNamedTypes()
	return strings.TrimSpace(w.text.String()) + "\n"
}

// writeOwnCollection writes the name of a collection of tabstep's own, and its columns in the order of a row.
func (w *writer) writeOwnCollection(constant string, d *table.Declaration) {
	fmt.Fprintf(&w.text, "\nexport const %s = '%s'\nexport const %[1]s_COLUMNS = [\n", constant, d.Name)
	for _, column := range d.Columns {
		fmt.Fprintf(&w.text, "  '%s',\n", column.Name)
	}
	w.text.WriteString("] as const\n")
}

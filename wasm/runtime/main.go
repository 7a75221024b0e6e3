//go:build js && wasm

// Command runtime is runtime.wasm. It feeds a tab's events to the core, and has
// the worker carry out the effects. It does the same for the tab's previewer.
package main

import (
	"syscall/js"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/runtime"
	"github.com/tabstep/tabstep/wasm/host"
)

// sources has each kind of source that is written in Go, by the name that declarations give it.
var sources = source.Kinds{"electric": electric.Define}

// previewSources has those that can be run for a preview.
var previewSources = source.Kinds{"electric": electric.DefineForPreview}

func main() {
	id := host.Worker.Get("tab").String()
	tab := runtime.New(runtime.Config{ID: id, Sources: sources, Limits: source.DefaultLimits})
	previewer := runtime.NewPreviewer(runtime.Config{ID: id + " preview", Sources: previewSources, Limits: source.DefaultLimits})
	tabDriver := driver{core: tab, worker: host.Worker, maxResponseBytes: source.MaxResponseBytes}
	previewDriver := driver{core: previewer, worker: host.Worker.Get("preview"), maxResponseBytes: runtime.MaxPreviewBytes}

	functions := tabDriver.functions()
	functions["receive"] = tabDriver.step(func(args []js.Value) { tab.Receive(host.Bytes(args[0])) })
	for name, function := range previewDriver.functions() {
		functions["preview."+name] = function
	}
	host.Serve(functions)
}

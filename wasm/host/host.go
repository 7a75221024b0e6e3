//go:build js && wasm

// Package host holds what both browser modules need of their worker, whose side is
// web/src/workers. With the entry points beside it, it is the only code that
// touches the browser.
package host

import (
	"runtime"
	"syscall/js"
	"unsafe"

	"github.com/tabstep/tabstep/internal/wire"
)

// Worker is the object of functions that the worker offers its module.
var Worker = js.Global().Get("tabstepWorker")

var uint8Array = js.Global().Get("Uint8Array")

// Post posts packets on their BroadcastChannels.
func Post(packets ...wire.Packet) {
	for _, p := range packets {
		data := uint8Array.New(len(p.Data))
		js.CopyBytesToJS(data, p.Data)
		Worker.Call("post", p.To, data)
	}
}

// Bytes copies a Uint8Array.
func Bytes(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

// Text copies a list of Uint8Arrays into one string.
func Text(arrays js.Value) string {
	size := 0
	for i := range arrays.Length() {
		size += arrays.Index(i).Length()
	}
	if size > 1<<20 {
		// The last large body is garbage by now. Memory that was once taken is never given back.
		runtime.GC()
	}
	data := make([]byte, size)
	for i, at := 0, 0; at < size; i++ {
		at += js.CopyBytesToGo(data[at:], arrays.Index(i))
	}
	return unsafe.String(unsafe.SliceData(data), size)
}

// Serve gives the worker the module's functions, and never returns.
func Serve(functions map[string]func(args []js.Value)) {
	module := map[string]any{}
	for name, function := range functions {
		module[name] = js.FuncOf(func(_ js.Value, args []js.Value) any {
			function(args)
			return nil
		})
	}
	Worker.Call("started", module)
	select {}
}

//go:build js && wasm

// Command runtime is runtime.wasm. It feeds a tab's events to the core, and has
// the worker carry out the effects.
package main

import (
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime"
	"github.com/tabstep/tabstep/wasm/host"
)

func main() {
	tab := runtime.New(host.Worker.Get("tab").String(), source.DefaultLimits)
	step := func(event func(args []js.Value)) func([]js.Value) {
		return func(args []js.Value) {
			tab.Advance(time.Duration(time.Now().UnixNano()))
			event(args)
			carryOut(tab.Flush())
		}
	}
	host.Serve(map[string]func([]js.Value){
		"tick":    step(func([]js.Value) {}),
		"idle":    step(func([]js.Value) { tab.Idle() }),
		"receive": step(func(args []js.Value) { tab.Receive(host.Bytes(args[0])) }),
		"command": step(func(args []js.Value) {
			for _, command := range decode[[]wire.Command](args[0]) {
				tab.Command(command)
			}
		}),
		"fetched": step(func(args []js.Value) {
			response := decode[electric.Response](args[1])
			response.Body = host.Text(args[2])
			tab.Fetched(uint64(args[0].Float()), response)
		}),
	})
}

// decode reads JSON that tabstep's own TypeScript wrote, so a failure is a bug.
func decode[T any](text js.Value) (value T) {
	if err := json.Unmarshal([]byte(text.String()), &value); err != nil {
		panic(err)
	}
	return value
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// emit gives the page a step's events as one message, so that it sees commits whole. The parts
// of large results go ahead of that, since together they might be more than a string can hold.
func emit(events []wire.Event) {
	var together []wire.Event
	for i, event := range events {
		if event.Type == "rows" {
			// To encode these would be to parse them, which takes longer than it took to write them.
			host.Worker.Call("emit", `[{"type":"rows","id":`+encode(event.ID)+`,"rows":`+string(event.Rows)+`}]`)
			events[i] = wire.Event{}
		} else {
			together = append(together, event)
		}
	}
	if len(together) > 0 {
		host.Worker.Call("emit", encode(together))
	}
}

func carryOut(effects runtime.Effects) {
	host.Post(effects.Packets...)
	emit(effects.Page)
	for _, id := range effects.Aborts {
		host.Worker.Call("abort", id)
	}
	for _, fetch := range effects.Fetches {
		host.Worker.Call("fetch", fetch.ID, encode(fetch.Request), electric.MaxResponseBytes)
	}
	if effects.IdleWork {
		host.Worker.Call("stepAfter", 0)
	}
	host.Worker.Call("wake", float64(effects.Wake)/float64(time.Millisecond))
}

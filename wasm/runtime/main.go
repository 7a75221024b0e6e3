//go:build js && wasm

// Command runtime is runtime.wasm. It feeds a tab's events to the core, and has
// the worker carry out the effects.
package main

import (
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/runtime"
	"github.com/tabstep/tabstep/wasm/host"
)

// sources has each kind of source that is written in Go, by the name that declarations give it.
var sources = source.Kinds{"electric": electric.Define}

func main() {
	tab := runtime.New(runtime.Config{ID: host.Worker.Get("tab").String(), Sources: sources, Limits: source.DefaultLimits})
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
			commands, err := page.DecodeCommands(args[0].String())
			check(err)
			for _, command := range commands {
				tab.Command(command)
			}
		}),
		"fetched": step(func(args []js.Value) {
			var response source.Response
			check(json.Unmarshal([]byte(args[1].String()), &response))
			response.Body = host.Text(args[2])
			tab.Fetched(uint64(args[0].Float()), response)
		}),
	})
}

// check is for JSON between tabstep's own Go and TypeScript, where a failure is a bug.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// emit gives the page a step's events as one message, so that it sees commits whole. The parts
// of large results go ahead of that, since together they might be more than a string can hold.
func emit(events []page.Event) {
	var together page.List
	for i, event := range events {
		appendEvent := func(dst []byte) []byte { return page.AppendEvent(dst, event) }
		if _, isPart := event.(*page.ResultPart); !isPart {
			together.Add(appendEvent)
			continue
		}
		var alone page.List
		alone.Add(appendEvent)
		host.Worker.Call("emit", string(alone.Take()))
		// The part's rows can be collected before the next part is copied.
		events[i] = nil
	}
	if together.Bytes() > 0 {
		host.Worker.Call("emit", string(together.Take()))
	}
}

func carryOut(effects runtime.Effects) {
	host.Post(effects.Packets...)
	emit(effects.Page)
	for _, id := range effects.Aborts {
		host.Worker.Call("abort", id)
	}
	for _, fetch := range effects.Fetches {
		request, err := json.Marshal(fetch.Request)
		check(err)
		host.Worker.Call("fetch", fetch.ID, string(request), source.MaxResponseBytes)
	}
	if effects.IdleWork {
		host.Worker.Call("stepAfter", 0)
	}
	host.Worker.Call("wake", float64(effects.Wake)/float64(time.Millisecond))
}

//go:build js && wasm

package main

import (
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/runtime"
	"github.com/tabstep/tabstep/wasm/host"
)

// A core is a [runtime.Tab] or a [runtime.Previewer].
type core interface {
	Advance(now time.Duration)
	Idle()
	Command(page.Command)
	Fetched(id uint64, response source.Response)
	Flush() runtime.Effects
}

// A driver connects a core to the worker's functions for it. web/src/workers/core-driver.ts is the other side.
type driver struct {
	core             core
	worker           js.Value
	maxResponseBytes int
}

// functions returns those by which the worker gives the core its events.
func (d driver) functions() map[string]func([]js.Value) {
	return map[string]func([]js.Value){
		"tick": d.step(func([]js.Value) {}),
		"idle": d.step(func([]js.Value) { d.core.Idle() }),
		"command": d.step(func(args []js.Value) {
			commands, err := page.DecodeCommands(args[0].String())
			check(err)
			for _, command := range commands {
				d.core.Command(command)
			}
		}),
		"fetched": d.step(func(args []js.Value) {
			var response source.Response
			check(json.Unmarshal([]byte(args[1].String()), &response))
			response.Body = host.Text(args[2])
			d.core.Fetched(uint64(args[0].Float()), response)
		}),
	}
}

// step makes one of the core's steps of an event.
func (d driver) step(event func(args []js.Value)) func([]js.Value) {
	return func(args []js.Value) {
		d.core.Advance(time.Duration(time.Now().UnixNano()))
		event(args)
		d.carryOut(d.core.Flush())
	}
}

// check is for JSON between tabstep's own Go and TypeScript, where a failure is a bug.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// emit gives the page a step's events as one message, so that it sees commits whole. The parts
// of large results go ahead of that, since together they might be more than a string can hold.
func (d driver) emit(events []page.Event) {
	var together page.List
	for i, event := range events {
		appendEvent := func(dst []byte) []byte { return page.AppendEvent(dst, event) }
		if _, isPart := event.(*page.ResultPart); !isPart {
			together.Add(appendEvent)
			continue
		}
		var alone page.List
		alone.Add(appendEvent)
		d.worker.Call("emit", string(alone.Take()))
		// The part's rows can be collected before the next part is copied.
		events[i] = nil
	}
	if together.Bytes() > 0 {
		d.worker.Call("emit", string(together.Take()))
	}
}

func (d driver) carryOut(effects runtime.Effects) {
	host.Post(effects.Packets...)
	d.emit(effects.Page)
	for _, id := range effects.Aborts {
		d.worker.Call("abort", id)
	}
	for _, fetch := range effects.Fetches {
		request, err := json.Marshal(fetch.Request)
		check(err)
		d.worker.Call("fetch", fetch.ID, string(request), d.maxResponseBytes)
	}
	if effects.IdleWork {
		d.worker.Call("stepAfter", 0)
	}
	d.worker.Call("wake", float64(effects.Wake)/float64(time.Millisecond))
}

//go:build js && wasm

// Command store is store.wasm. It opens the store on the OPFS handles that the
// worker has taken, and feeds it the inbox.
package main

import (
	"runtime"
	"runtime/debug"
	"syscall/js"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/wasm/host"
	"github.com/tabstep/tabstep/wasm/store/rehearsal"
)

func main() {
	// Nearly all of the heap is the room for SQLite's own memory, which the default would let double.
	debug.SetGCPercent(15)
	var s *store.Store
	host.Serve(map[string]func([]js.Value){
		"open": func(args []js.Value) {
			var err error
			s, err = store.Open(config(args[0].String(), args[1].String()))
			if err != nil {
				fail("refused", err)
				return
			}
			host.Worker.Call("opened")
			host.Post(s.Announcement())
		},
		"receive": func(args []js.Value) {
			work(s, func() ([]wire.Packet, error) { return s.Handle(host.Bytes(args[0])) })
		},
		"rehearse": func([]js.Value) {
			// A rehearsal that fails has only compiled less.
			_ = rehearsal.Run()
			runtime.GC()
		},
		"step": func([]js.Value) {
			work(s, func() ([]wire.Packet, error) { return s.Step(s.Next()) })
		},
	})
}

// work posts what the store has to say, and has the worker come back while there is more to do.
func work(s *store.Store, do func() ([]wire.Packet, error)) {
	// A step that is long, but gets on with the file, must not be taken for a stalled leader.
	spoke := time.Now()
	working = func() {
		if time.Since(spoke) > time.Second {
			spoke = time.Now()
			host.Post(s.Announcement())
		}
	}
	packets, err := do()
	host.Post(packets...)
	if err != nil {
		fail("crashed", err)
	} else if s.Busy() {
		host.Worker.Call("stepAfter", s.Rest().Milliseconds())
	}
}

// config takes the worker's word for what kind of file it has.
func config(term, kind string) store.Config {
	started := time.Now()
	c := store.Config{
		Disk: disk.New(handle(0), handle(1), handle(2)), Term: term, Limits: store.DefaultLimits,
		Now: func() time.Duration { return time.Since(started) }, Date: time.Now, Established: kind == "established",
	}
	c.Limits.Reserve = 48 << 20
	switch kind {
	case "successor":
		c.Remains = &store.Remains{Database: handle(3), WAL: handle(4)}
	case "memory":
		c.Disk, c.Memory = disk.New(&disk.Memory{}, &disk.Memory{}, &disk.Memory{}), true
	}
	return c
}

func fail(how string, err error) {
	e := fault.From(err)
	host.Worker.Call("fail", how, string(e.Code), e.Message)
}

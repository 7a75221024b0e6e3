//go:build js && wasm

// Command store is store.wasm. It opens the store on the OPFS handles that the
// worker has taken, and feeds it the inbox.
package main

import (
	"runtime/debug"
	"syscall/js"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/wasm/host"
)

func main() {
	// Nearly all of the heap is SQLite's own memory, which the default would let double.
	debug.SetGCPercent(50)
	var s *store.Store
	started := time.Now()
	host.Serve(map[string]func([]js.Value){
		"open": func(args []js.Value) {
			var err error
			s, err = store.Open(store.Config{
				Disk: disk.New(handle(0), handle(1), handle(2)), Term: args[0].String(), Limits: store.DefaultLimits,
				Now: func() time.Duration { return time.Since(started) },
			})
			if err != nil {
				fail("refused", err)
				return
			}
			host.Post(s.Announcement())
		},
		"receive": func(args []js.Value) {
			packets, err := s.Handle(host.Bytes(args[0]))
			if host.Post(packets...); err != nil {
				fail("crashed", err)
			}
		},
	})
}

func fail(how string, err error) {
	e := fault.From(err)
	host.Worker.Call("fail", how, string(e.Code), e.Message)
}

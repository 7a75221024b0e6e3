package oracle

import (
	"fmt"
	"hash/fnv"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime"
)

// Digest plays a script, and returns a hash of every message, event and fetch in it. A change to
// the code that leaves the digests of many scripts as they were has not changed what tabs do.
func Digest(script Script) (uint64, error) {
	w := NewWorld()
	defer w.Close()
	hash := fnv.New64a()
	w.trace = hash
	err := w.Play(script)
	return hash.Sum64(), err
}

func (w *World) tracePacket(packet wire.Packet) {
	if w.trace != nil {
		fmt.Fprint(w.trace, packet.To, string(packet.Data))
	}
}

func (w *World) traceEvent(event page.Event) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%s", page.AppendEvent(nil, event))
	}
}

func (w *World) traceFetch(fetch runtime.Fetch) {
	if w.trace != nil {
		fmt.Fprint(w.trace, fetch)
	}
}

package oracle

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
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

func (w *World) tracePacket(packet wire.Packet, message wire.Message) {
	if w.trace == nil {
		return
	}
	if request, isRequest := message.(*wire.Request); isRequest {
		if commit, isCommit := request.Body.(wire.SourceRequest); isCommit {
			fmt.Fprint(w.trace, request.ID, request.Number, commit.Contents().Ops, commit.Contents().Cursor)
			return
		}
	}
	fmt.Fprint(w.trace, packet.To, string(packet.Data))
}

// traceJSON adds a value as the browser gets it, whatever the order of its fields, and whether or
// not it spells out the empty ones.
func (w *World) traceJSON(value any) {
	if w.trace == nil {
		return
	}
	text, err := json.Marshal(value)
	must(err)
	if event, isEvent := value.(page.Event); isEvent {
		text = page.AppendEvent(nil, event)
	}
	var fields map[string]any
	must(json.Unmarshal(text, &fields))
	maps.DeleteFunc(fields, func(_ string, field any) bool {
		return field == nil || field == false || field == "" || field == 0.0
	})
	fmt.Fprint(w.trace, fields)
}

package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tabstep/tabstep/internal/wire"
)

// A letter is a message on its way to one receiver.
type letter struct {
	// to is nil for the store's inbox. tab is the tab at either end, by which scripts pick letters.
	to      *tab
	tab     string
	kind    string
	data    []byte
	message wire.Message
}

// A hold keeps back one kind of a tab's letters.
type hold struct{ tab, kind string }

type network struct {
	letters []letter
	holds   []hold
	// While paused, only the steps that name letters deliver them.
	paused bool
}

// kindOf names a message as scripts do.
func (w *World) kindOf(to *tab, message wire.Message) string {
	switch m := message.(type) {
	case *wire.Notice:
		return "notices"
	case *wire.Request:
		return requestKind(m.Body)
	case *wire.Reply:
		return to.asked[m.ID] + "-replies"
	case *wire.Demand:
		return "demands"
	case *wire.DemandServed:
		return "served"
	case *wire.OwnerStatus:
		return "words"
	}
	return "others"
}

func requestKind(body wire.Body) string {
	switch b := body.(type) {
	case wire.SourceRequest, *wire.CommitGroup:
		return "commits"
	case *wire.FetchNotices:
		return "pulls"
	case *wire.Read:
		if len(b.Queries) > 0 {
			return "reads"
		}
	case *wire.Select, *wire.ReadNested:
		return "reads"
	case *wire.SQL:
		if !b.Plan {
			return "reads"
		}
	case *wire.Write, *wire.RecordOutcome, *wire.RecordOutcomes, *wire.BeginUpload:
		return "writes"
	}
	return "requests"
}

// post puts a packet in the mail. As on a BroadcastChannel, only those who listen
// now will get it, and never the sender.
func (w *World) post(from *tab, p wire.Packet) wire.Message {
	message, err := wire.Unpack(p.Data)
	must(err)
	w.tracePacket(p)
	if p.To == wire.Inbox {
		w.net.letters = append(w.net.letters, letter{nil, from.name, w.kindOf(nil, message), p.Data, message})
	}
	for _, t := range w.tabs {
		if t != from && (p.To == wire.All || p.To == t.id) {
			w.net.letters = append(w.net.letters, letter{t, t.name, w.kindOf(t, message), p.Data, message})
		}
	}
	return message
}

func (h hold) matches(l letter) bool { return h.tab == l.tab && (h.kind == l.kind || h.kind == "all") }

// deliverable reports whether a letter's receiver is running and nothing holds it.
func (w *World) deliverable(l letter) bool {
	receiver := l.to
	if receiver == nil && w.leader != nil {
		receiver = w.leader.host
	}
	return (receiver == nil || !receiver.frozen) && !slices.ContainsFunc(w.net.holds, func(h hold) bool { return h.matches(l) })
}

// deliverNext delivers a page's commands or else the oldest letter. With neither, it lets the store take a step.
func (w *World) deliverNext() bool {
	for _, t := range w.tabs {
		if len(t.commands) > 0 && !t.frozen {
			t.step(t.sendCommands)
			return true
		}
	}
	i := slices.IndexFunc(w.net.letters, w.deliverable)
	switch {
	case i >= 0:
		w.deliver(w.take(i))
	case w.pace != held && w.canStep():
		w.leader.step()
	default:
		return false
	}
	return true
}

func (w *World) take(i int) letter {
	l := w.net.letters[i]
	w.net.letters = slices.Delete(w.net.letters, i, i+1)
	return l
}

// takeAll removes the letters that match, and returns them.
func (w *World) takeAll(h hold) (taken []letter) {
	w.net.letters = slices.DeleteFunc(w.net.letters, func(l letter) bool {
		if h.matches(l) {
			taken = append(taken, l)
		}
		return h.matches(l)
	})
	return taken
}

func (w *World) deliver(l letter) {
	if w.Log != nil {
		w.logf("    %s %s: %s", l.tab, l.kind, describe(l.message))
	}
	switch {
	case l.to != nil:
		l.to.receive(l)
	case w.leader != nil:
		w.leader.handle(l)
	}
}

func describe(message wire.Message) string {
	if request, ok := message.(*wire.Request); ok {
		return fmt.Sprintf("%+v %T%+v", *request, request.Body, request.Body)
	}
	return fmt.Sprintf("%T%+v", message, message)
}

// shuffle deals with so many letters in a random order, and loses or repeats some.
func (w *World) shuffle(count int, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		w.elect()
		if w.pace != held && w.canStep() && random.IntN(3) == 0 {
			w.leader.step()
			continue
		}
		var ready []int
		for i, l := range w.net.letters {
			if w.deliverable(l) {
				ready = append(ready, i)
			}
		}
		if len(ready) == 0 || random.IntN(4) == 0 {
			w.deliverNext()
			continue
		}
		i := ready[random.IntN(len(ready))]
		switch l := w.net.letters[i]; random.IntN(12) {
		case 0:
			w.reach("a message is lost")
			w.take(i)
			w.troubledAt = w.now
		case 1:
			w.reach("a message is repeated")
			w.deliver(l)
		case 2, 3:
			// The page's commands arrive in the same step.
			w.together = true
			w.deliver(w.take(i))
			if l.to != nil {
				l.to.step(l.to.sendCommands)
			}
			w.endTogether()
		default:
			w.deliver(w.take(i))
		}
	}
}

func (w *World) endTogether() {
	w.together = false
	for _, t := range slices.Clone(w.tabs) {
		if t.stepping {
			t.flush()
		}
	}
}

package runtime

import (
	"slices"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

const (
	// echoWait is how long an accepted write is left to its echo.
	echoWait = time.Second
	// maxProbes is how often the server is asked about one write, over about two minutes.
	maxProbes = 10
	// lastWait is how long after its acceptance a write is taken to be in the server's log.
	lastWait = 30 * time.Second
)

// unprobable lists the failures which show that the server answers no probes.
var unprobable = append([]fault.Code{fault.BadResponse}, lasting...)

// A confirmer ends the wait of the accepted writes whose echo does not come (D7). It has
// Electric's source probe their rows. Failing that, it restarts the source after lastWait,
// to vouch for them once it is in step again.
type confirmer struct {
	o *owner
	// accepted is the last write that was accepted when the store was last asked.
	accepted uint64
	// probes counts those made while first has been the oldest write in doubt.
	first  uint64
	probes int
	// last is not nil from the start of the last wait, during which accepted stands still.
	last *wait.Timer
	// vouch is what each run is to confirm, until one has.
	vouch uint64

	// The confirmer waits for one of these at a time.
	pause   *wait.Timer
	call    *coordinator.Call
	probing bool
}

func (k *confirmer) stop() {
	k.pause.Stop()
	k.call.Cancel()
}

// lose forgets the numbers of a store that is gone.
func (k *confirmer) lose() {
	k.last.Stop()
	*k = confirmer{o: k.o}
}

func (k *confirmer) due() bool {
	o := k.o
	if !o.held || o.run == nil || o.c.tab.outbox.tally.Accepted == 0 || k.vouch != 0 || o.restarting() || !o.c.tab.declared {
		return false
	}
	return o.run.Reason() == nil && o.status.Connection == wire.Live && !o.run.Replacing() || o.returned()
}

func (k *confirmer) settle() {
	if k.probing || !k.due() || k.pause.Pending() || k.call.Waiting() {
		return
	}
	t, delay := k.o.c.tab, echoWait
	if k.last == nil {
		delay = max(delay, t.clock.Backoff(k.probes+1, echoWait, 30*time.Second))
	}
	k.pause = t.clock.After(delay, func() {
		k.call = t.link.Call(&wire.Unechoed{Target: k.o.c.target, Through: k.accepted}, func(reply *wire.Reply, err error) {
			if err == nil && k.due() {
				k.consider(reply.Doubt, reply.States[0].Revision)
			}
		})
	})
}

func (k *confirmer) consider(doubt wire.Doubt, at wire.Revision) {
	o := k.o
	if doubt.Through == 0 {
		k.last.Stop()
		k.last = nil
	}
	if k.last == nil {
		k.accepted = doubt.Last
	}
	if doubt.First != k.first {
		k.first, k.probes = doubt.First, 0
	}
	source, isElectric := o.source.(*electric.Source)
	switch {
	case doubt.Through == 0:
	case o.returned() || k.last != nil && !k.last.Pending():
		k.last.Stop()
		k.vouch, k.last = k.accepted, nil
		o.restart(fault.New(fault.Aborted, "the source of %s starts again, to confirm writes whose echo has not come", o.c.d.Name), 0)
	case k.last != nil || isElectric && !source.CanProbe():
	case isElectric && k.probes < maxProbes:
		k.probes, k.probing = k.probes+1, true
		source.Probe(doubt, at, func(err error) {
			if k.probing = false; slices.Contains(unprobable, fault.From(err).Code) {
				k.probes = maxProbes
				k.wait(doubt)
			}
		})
	default:
		k.wait(doubt)
	}
}

func (k *confirmer) wait(doubt wire.Doubt) {
	clock := k.o.c.tab.clock
	left := time.Duration(doubt.AcceptedAt)*time.Millisecond + lastWait - clock.Now()
	k.last = clock.After(min(max(left, 0), lastWait), func() {})
}

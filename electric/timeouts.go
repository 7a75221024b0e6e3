package electric

import "time"

// A request that brings no bytes may be on a dead connection, or waiting for a slow server.
// This file decides which requests are waited for beyond the first silence.

const (
	// silence is how long a request may bring no bytes before it is in doubt. By default Electric
	// answers a long poll within 20 seconds, and keeps a stream of events alive as often.
	silence = 45 * time.Second
	// longestPoll is where a long poll is begun again, whatever the server's timeout.
	longestPoll = 8 * silence
	// firstSubsetWait is how long a subset is waited for, until one has taken longer.
	firstSubsetWait = 8 * silence
)

// timeouts is what a stream has learnt of how long its server takes.
type timeouts struct {
	// poll and subset are how long such requests may stay silent. Zero stands for the default.
	poll, subset time.Duration
	// pollCut is true from the ending of a silent long poll until the next request's outcome.
	pollCut bool
	// disconnections counts the times that the stream found the network down, or the machine to have slept.
	disconnections int
}

func (t *timeouts) waitsForPoll(waited time.Duration) bool { return waited < t.poll }

// answered learns from a response to the stream. timedOut is true of a long poll that brought nothing.
func (t *timeouts) answered(broughtChanges, timedOut bool, took time.Duration) {
	switch {
	case t.pollCut && !broughtChanges:
		// The server is there and had nothing to say, so the poll may have been sound.
		t.poll = min(2*max(t.poll, silence), longestPoll)
	case timedOut && took > time.Second:
		t.poll = min(took+took/2, longestPoll)
	}
	t.pollCut = false
}

func (t *timeouts) disconnected() {
	t.disconnections++
	t.pollCut = false
}

// forSubset returns the rule for one subset. Electric sends no byte of a subset until Postgres
// has found all of it, so it is waited for while the stream beside it stays connected.
func (t *timeouts) forSubset() func(waited time.Duration) bool {
	disconnections := t.disconnections
	limit := max(t.subset, firstSubsetWait)
	return func(waited time.Duration) bool {
		if t.disconnections != disconnections {
			return false
		}
		if waited >= limit {
			t.subset = 2 * limit
		}
		return waited < limit
	}
}

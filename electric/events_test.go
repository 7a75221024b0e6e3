package electric

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	asksForEvents = "cursor=c&experimental_live_sse=true&handle=H&live=true&live_sse=true&offset="
	asksToPoll    = "cursor=c&handle=H&live=true&offset="
	asksToCatchUp = "cache-buster=*&handle=H&offset="
)

// streaming returns a source that has asked for events after 10_0.
func streaming(t *testing.T) *rig {
	r := resumed(t, func(settings *Settings) { settings.SSE = true })
	r.answer(served("H/10_0", upToDate))
	r.asks(asksForEvents + "10_0")
	return r
}

func event(message string) string { return "data: " + message + "\n\n" }

// piece is part of a stream. Its offset header is that of the moment when it opened.
func piece(text string) canned {
	response := served("H/99_0").with("content-type", "text/event-stream").withBody(text)
	response.Partial = true
	return response
}

var streamEnd = served("H/99_0").with("content-type", "text/event-stream").withBody("")

func TestEventsCommitWhenUpToDate(t *testing.T) {
	r := streaming(t)
	first := event(changes("+1@20_0"))
	r.answer(piece(": keep-alive\n\n" + first[:25]))
	r.answer(piece(first[25:] + event(changes("+2@20_2!"))))
	r.answer(piece(event(upToDate)+event(changes("-1@30_0!"))), "direct +1 +2 @H/20_2")
	r.answer(piece(event(upToDate)+event(upToDate)), "direct -1 @H/30_0")

	r.pass(4 * time.Second)
	r.answer(streamEnd)
	r.asks(asksForEvents + "30_0")
}

func TestAStreamThatEndsMidwayIsCaughtUpOn(t *testing.T) {
	r := streaming(t)
	r.answer(piece(event(changes("+1@20_0!"))))
	r.pass(4 * time.Second)
	r.answer(streamEnd)
	r.asks(asksToCatchUp + "10_0")
	r.answer(served("H/20_0", changes("+1@20_0!"), upToDate), "direct +1 @H/20_0")
}

func TestEventsThatCannotBeTakenAreLeftToAnOrdinaryRequest(t *testing.T) {
	for name, response := range map[string]canned{
		"garbled":        piece(event("{") + event(upToDate)),
		"a move":         piece(event(`{"headers":{"event":"move-out","patterns":[{"pos":0,"value":"a"}]}}`) + event(upToDate)),
		"no offset":      piece(event(changes("+1")) + event(upToDate)),
		"a must-refetch": piece(event(mustRefetch)),
		"another log":    piece("").with("electric-handle", "other"),
		"endless":        piece("data: " + strings.Repeat("x", maxPending)),
	} {
		t.Run(name, func(t *testing.T) {
			r := streaming(t)
			r.answer(response)
			r.asks(asksToCatchUp + "10_0")
		})
	}
}

func TestEventsFallBackToLongPolls(t *testing.T) {
	t.Run("streams that end at once", func(t *testing.T) {
		r := streaming(t)
		for range maxShortStreams {
			r.asks(asksForEvents + "10_0")
			r.answer(streamEnd)
			r.pause()
		}
		r.asks(asksToPoll + "10_0")
	})
	t.Run("streams that only repeat a change", func(t *testing.T) {
		r := streaming(t)
		for range maxShortStreams {
			r.answer(piece(event(changes("+1@10_0!"))))
			r.answer(streamEnd)
			r.pause()
			r.answer(served("H/10_0", upToDate))
		}
		r.asks(asksToPoll + "10_0")
	})
	t.Run("a refusal", func(t *testing.T) {
		r := streaming(t)
		r.answer(failed(400, "no events here"))
		r.asks(asksToPoll + "10_0")
		assert.Empty(t, r.status.Error)
	})
	t.Run("a proxy that buffers them", func(t *testing.T) {
		r := streaming(t)
		for range maxShortStreams {
			r.stayAwake(silence)
			r.pause()
			r.answer(served("H/10_0", upToDate))
		}
		r.asks(asksToPoll + "10_0")
	})
}

func TestAStreamThatBroughtChangesIsNoFailure(t *testing.T) {
	t.Run("if it was up to date", func(t *testing.T) {
		r := streaming(t)
		for n := range 2 * maxShortStreams {
			offset := fmt.Sprintf("%d_0", 20+n)
			r.answer(piece(event(changes("+1@"+offset+"!"))+event(upToDate)), "direct +1 @H/"+offset)
			r.answer(streamEnd)
			r.asks(asksForEvents + offset)
		}
	})
	t.Run("if it stopped short of that", func(t *testing.T) {
		r := streaming(t)
		for n := range 2 * maxShortStreams {
			offset := fmt.Sprintf("%d_0", 20+n)
			r.answer(piece(event(changes("+1@" + offset + "!"))))
			r.answer(streamEnd)
			r.answer(served("H/"+offset, changes("+1@"+offset+"!"), upToDate), "direct +1 @H/"+offset)
			r.asks(asksForEvents + offset)
		}
	})
}

// However the network cuts a stream up, it reads the same.
func FuzzEvents(f *testing.F) {
	f.Add(event(changes("+1@20_0!"))+event(upToDate)+event(changes("+2@30_0")), 7)
	f.Add(": hello\r\nevent: x\r\ndata:{\"headers\":\r\ndata:{\"control\":\"up-to-date\"}}\r\n\r\n", 1)
	f.Add("data:\n\ndata\n\n\n", 3)
	f.Fuzz(func(t *testing.T, text string, size int) {
		var whole, cut events
		want := whole.read(text)
		var got []string
		for size = max(1, size%64); text != ""; text = text[min(size, len(text)):] {
			got = append(got, cut.read(text[:min(size, len(text))])...)
		}
		require.Equal(t, want, got)
		require.Equal(t, whole.pending(), cut.pending())
	})
}

func TestEachExpiredTokenGetsASecondTryUnderEvents(t *testing.T) {
	r := resumed(t, withHeaders, func(settings *Settings) { settings.SSE = true })
	r.giveHeaders(nil, nil)
	r.answer(served("H/10_0", upToDate))
	for range 2 {
		r.giveHeaders(nil, nil)
		r.answer(failed(401, ""))
		r.giveHeaders(nil, nil)
		r.answer(piece(""))
		r.pass(4 * time.Second)
		r.answer(streamEnd)
	}
	assert.NoError(t, r.run.EndReason())
}

package env_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
)

var closed = fault.Error{Code: fault.Closed, Message: "the database was closed"}

func newEnv(tabID string) *env.Env { return env.New(tabID, func(string, wire.Message) {}) }

func TestATabsIDSeedsItsRandomness(t *testing.T) {
	assert.Equal(t, newEnv("one").Clock.Random(), newEnv("one").Clock.Random())
	assert.NotEqual(t, newEnv("one").Clock.Random(), newEnv("two").Clock.Random())
}

func TestARequestIsHeldBackUntilTheStoreHasTheCollections(t *testing.T) {
	tab := tabtest.New(t, nil)
	tab.Declared = false
	var outcomes []error
	tab.CallWhenDeclared(&wire.SealForWipe{}, func(_ *wire.Reply, err error) { outcomes = append(outcomes, err) })
	assert.Empty(t, tab.Requests())

	tab.Declared = true
	tabtest.Take[*wire.SealForWipe](tab).Answer(wire.Reply{})
	assert.Equal(t, []error{nil}, outcomes)
}

func TestARequestThatIsHeldBackEndsInSilenceWhenTheDatabaseCloses(t *testing.T) {
	tab := tabtest.New(t, nil)
	tab.Declared = false
	tab.CallWhenDeclared(&wire.SealForWipe{}, func(*wire.Reply, error) { t.Error("the request was answered") })
	tab.Waits.Close(closed)
	assert.True(t, tab.IsClosed())
	assert.Empty(t, tab.Requests())
}

// W1
func TestEachCallIsAnsweredOnceEvenIfTheDatabaseCloses(t *testing.T) {
	e := newEnv("tab")
	e.Page.Call(1).Settle(nil)
	open := e.Page.Call(2)
	e.Waits.Close(closed)
	open.Settle(nil)
	e.Page.Call(3)
	assert.Equal(t, []page.Event{&page.Done{ID: 1}, &page.Done{ID: 2, Error: closed}, &page.Done{ID: 3, Error: closed}}, e.Page.TakeEvents())
	assert.False(t, e.Page.HasEvents())
}

func TestACommandIsRefusedInTheFormThatThePageExpects(t *testing.T) {
	e := newEnv("tab")
	e.Page.Refuse(&page.Write{Call: page.Call{ID: 1}}, closed)
	e.Page.Refuse(&page.SQL{Subscription: page.Subscription{ID: 2}}, closed)
	e.Page.Refuse(&page.Unsubscribe{ID: 3}, closed)
	assert.Equal(t, []page.Event{&page.Done{ID: 1, Error: closed}, &page.Result{ID: 2, Error: closed}}, e.Page.TakeEvents())
}

func TestThePageCancelsOnlyACallThatStillWaits(t *testing.T) {
	e := newEnv("tab")
	var outcomes []error
	done := func(err error) { outcomes = append(outcomes, err) }
	e.Page.Cancellable(1, done).Settle(nil)
	e.Page.Cancellable(2, done)
	e.Page.Cancellable(3, done)
	for _, id := range []uint64{1, 2, 2, 9} {
		e.Page.OnCancel(&page.Cancel{ID: id})
	}
	assert.Equal(t, []error{nil, fault.New(fault.Aborted, "the call was cancelled")}, outcomes)
}

func TestAQuestionIsAnsweredOnceOrCancelledOnce(t *testing.T) {
	e := newEnv("tab")
	e.SkipIDs(10)
	var answered []uint64
	note := func(answer *page.Answer) { answered = append(answered, answer.ID) }
	cancelFirst := e.Page.Ask(&page.AskHeaders{}, note)
	cancelSecond := e.Page.Ask(&page.Upload{}, note)

	e.Page.OnAnswer(&page.Answer{ID: 11})
	e.Page.OnAnswer(&page.Answer{ID: 11})
	cancelFirst()
	cancelSecond()
	cancelSecond()
	e.Page.OnAnswer(&page.Answer{ID: 12})
	assert.Equal(t, []uint64{11}, answered)
	assert.Equal(t, []page.Event{
		&page.AskHeaders{Question: page.Question{ID: 11}},
		&page.Upload{Question: page.Question{ID: 12}},
		&page.CancelQuestion{ID: 12},
	}, e.Page.TakeEvents())
}

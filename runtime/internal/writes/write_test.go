package writes_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
	"github.com/tabstep/tabstep/runtime/internal/writes"
)

var insert = page.Edit{Collection: "todos", Op: page.InsertVerb, Row: page.Cells{"id": []byte("1"), "title": []byte(`"a"`)}}

func (h *harness) write(edits ...page.Edit) error {
	return writes.NewMaker(h.Env, h.Collections, h.queries).Write(&page.Write{Call: page.Call{ID: 1}, Write: "w1", Edits: edits})
}

// showingTodos returns a harness whose page has subscription 2, to no todos so far.
func showingTodos(t *testing.T) *harness {
	h := newHarness(t)
	h.Update, h.Publish = h.queries.WindowsOf(h.Todos).Update, h.queries.Publish
	require.NoError(t, h.queries.Subscribe(h.Todos, &page.Subscribe{Subscription: page.Subscription{ID: 2}}))
	h.answerRead()
	h.Events()
	return h
}

func TestAWriteIsAnsweredAfterThePageHasBeenShownIt(t *testing.T) {
	h := showingTodos(t)
	h.Elapse(time.Second)
	require.NoError(t, h.write(insert))
	request := tabtest.Take[*wire.Write](h.Tab)
	edit := wire.CollectionOps{Target: h.Todos.Target, Ops: tabtest.Batch(tabtest.Todo(1, "a"))}
	assert.Equal(t, &wire.Write{ID: "w1", Meta: "null", At: 1000, Edits: []wire.CollectionOps{edit}}, request.Body)

	deliver := h.CommitUnheard(tabtest.Changed(h.Todos, tabtest.Todo(1, "a")))
	request.Answer(wire.Reply{})
	assert.Empty(t, h.Events())
	deliver()
	assert.Equal(t, []page.Event{
		&page.Result{ID: 2, Rows: []byte(`[[1,"a"]]`), Store: "store", Seq: 1},
		&page.Done{ID: 1, Store: "store"},
	}, h.Events())
}

func TestAWriteDoesNotWaitForTheTurnOfAnAppsSourceWhichMayBeAwaitingIt(t *testing.T) {
	h := showingTodos(t)
	h.Todos.Gate.Reserve()
	require.NoError(t, h.write(insert))
	h.Commit(wire.Part{Target: h.Todos.Target, Effect: wire.Reloaded})
	tabtest.Take[*wire.Write](h.Tab).Answer(wire.Reply{})
	assert.Equal(t, []page.Event{&page.Done{ID: 1, Store: "store"}}, h.Events())
}

func TestAWriteWithOneWrongEditSendsNothing(t *testing.T) {
	for message, wrong := range map[string]page.Edit{
		`there is no "upsert" of a collection "todos"`:          {Collection: "todos", Op: "upsert"},
		`there is no "delete" of a collection "tabstep_writes"`: {Collection: outbox.Name, Op: page.DeleteVerb},
		`a row of todos came without its column "id"`:           {Collection: "todos", Op: page.UpdateVerb},
	} {
		h := newHarness(t)
		assert.EqualError(t, h.write(insert, wrong), "invalid-value: "+message)
		assert.Empty(t, h.Requests())
	}
}

func TestOnlyALoneEditWithoutAnActionMayCoalesce(t *testing.T) {
	for name, c := range map[string]struct {
		command page.Write
		want    bool
	}{
		"one edit":  {page.Write{Coalesce: true, Edits: []page.Edit{insert}}, true},
		"not asked": {page.Write{Edits: []page.Edit{insert}}, false},
		"two edits": {page.Write{Coalesce: true, Edits: []page.Edit{insert, insert}}, false},
		"an action": {page.Write{Coalesce: true, Edits: []page.Edit{insert}, Action: "add", Args: "[1]"}, false},
	} {
		h := newHarness(t)
		require.NoError(t, writes.NewMaker(h.Env, h.Collections, h.queries).Write(&c.command))
		request := tabtest.Take[*wire.Write](h.Tab).Body
		assert.Equal(t, c.want, request.Coalesce, name)
		assert.Equal(t, c.command.Action, request.Action, name)
		assert.Equal(t, c.command.Args, request.Args, name)
	}
}

func TestAnEditsTermsGoToTheStoreAndTheJoinedWriteToThePage(t *testing.T) {
	h := newHarness(t)
	upsert := insert
	upsert.Terms = &wire.OpTerms{Upsert: true}
	require.NoError(t, h.write(upsert))
	request := tabtest.Take[*wire.Write](h.Tab)
	want := tabtest.Todo(1, "a")
	want.Note = `{"upsert":true}`
	assert.Equal(t, tabtest.Batch(want), request.Body.Edits[0].Ops)
	request.Answer(wire.Reply{JoinedWrite: "w0"})
	assert.Equal(t, []page.Event{&page.Done{ID: 1, Store: "store", JoinedWrite: "w0"}}, h.Events())
}

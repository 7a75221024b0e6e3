package runtime_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/runtime"
)

// A handSource leaves its run to the test.
type handSource struct {
	run       *source.Run
	host      source.Host
	isStopped bool
}

func (s *handSource) Start(run *source.Run) { s.run = run }
func (s *handSource) Stop(error)            { s.isStopped = true }

type previewTest struct {
	*runtime.Previewer
	source *handSource
}

// newPreviewTest has a query of two notes subscribed, under the id 1. A slice has two ops.
func newPreviewTest(onDemand bool) previewTest {
	s := &handSource{}
	kind := func([]byte) (source.Definition, error) {
		return source.Definition{OnDemand: onDemand, New: func(host source.Host) source.Source {
			s.host = host
			return s
		}}, nil
	}
	limits := source.DefaultLimits
	limits.ReplacingSlice.Ops = 2
	p := previewTest{runtime.NewPreviewer(runtime.Config{ID: "tab", Sources: source.Kinds{"hand": kind}, Limits: limits}), s}
	spec := table.Spec{Name: "notes", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}, {Name: "title", Type: "text"}}}
	p.Command(&page.Open{Collections: []page.Collection{{Spec: spec, Source: &page.Source{Kind: "hand"}}}})
	p.subscribe(1)
	p.Flush()
	return p
}

func (p previewTest) subscribe(id uint64) {
	p.Command(&page.Subscribe{Subscription: page.Subscription{ID: id}, Collection: "notes", Query: query.Spec{Limit: new(2)}})
}

// results ends a step, and returns the rows of each result.
func (p previewTest) results() (all []string) {
	for _, event := range p.Flush().Page {
		if result, isResult := event.(*page.Result); isResult {
			all = append(all, string(result.Rows))
		}
	}
	return all
}

func (p previewTest) load(ops ...table.Op) *source.Tx {
	tx := p.source.run.Begin()
	tx.BeginLoad()
	for _, op := range ops {
		tx.Add(op)
	}
	return tx
}

func publish(tx *source.Tx) {
	tx.Claim(source.Claims{Loaded: true, Whole: true})
	tx.CommitInTurn("cursor", func(error) {})
}

func noteOp(verb table.Verb, id int64, title string) table.Op {
	return table.Op{Verb: verb, Row: table.Row{table.IntValue(id), table.TextValue(title)}}
}

func TestAPreviewIsOfTheLastWholeLoad(t *testing.T) {
	p := newPreviewTest(false)
	expired := p.load(noteOp(table.Upsert, 0, "gone"), noteOp(table.Upsert, 1, "gone"), noteOp(table.Upsert, 2, "gone"))
	assert.Empty(t, p.results())
	expired.Abandon()

	publish(p.load(
		noteOp(table.Upsert, 5, "e"), noteOp(table.Upsert, 4, "d"), noteOp(table.Upsert, 3, "c"), noteOp(table.Upsert, 6, "f"),
		noteOp(table.Delete, 3, ""), noteOp(table.Update, 4, "changed"), noteOp(table.Update, 2, "never there"),
	))
	assert.Equal(t, []string{`[[4,"changed"],[5,"e"]]`}, p.results())
	assert.True(t, p.source.isStopped)

	p.subscribe(2)
	assert.Equal(t, []string{`[[4,"changed"],[5,"e"]]`}, p.results())
}

func TestALoadThatMovesRowsByTheirTagsHasNoPreview(t *testing.T) {
	p := newPreviewTest(false)
	publish(p.load(noteOp(table.Upsert, 1, "may have moved out"), noteOp(table.Move, 0, "")))
	assert.Empty(t, p.results())
	assert.True(t, p.source.isStopped)
}

func TestAPreviewStopsAtItsBudgetAndMakesNoLiveRequest(t *testing.T) {
	p := newPreviewTest(false)
	responses := 0
	for _, isLive := range []bool{false, true, false} {
		p.source.host.Fetch(source.Request{Live: isLive}, func(source.Response) { responses++ })
	}
	fetches := p.Flush().Fetches
	require.Len(t, fetches, 2)
	for _, fetch := range fetches {
		assert.False(t, p.source.isStopped)
		p.Fetched(fetch.ID, source.Response{Body: strings.Repeat("x", runtime.MaxPreviewBytes/2+1)})
		p.Flush()
	}
	assert.Equal(t, 1, responses)
	assert.True(t, p.source.isStopped)
}

func TestASubsetIsAskedForAgainOfANewLogAndOneThatFailsIsGivenUp(t *testing.T) {
	p := newPreviewTest(true)
	var open []func(error)
	serve := func(subset query.Query, done func(query.Query, error)) func() {
		open = append(open, func(err error) { done(subset, err) })
		return func() {}
	}
	p.source.run.ServeSubsets(serve)
	p.Flush()
	p.source.run.StopSubsets()
	p.source.run.ServeSubsets(serve)
	p.subscribe(2)
	p.Flush()
	require.Len(t, open, 3)

	open[1](fault.New(fault.Network, "it failed"))
	assert.Empty(t, p.results())
	tx := p.source.run.Begin()
	tx.Add(noteOp(table.Upsert, 1, "a"))
	tx.CommitInTurn("cursor", func(error) {})
	open[2](nil)
	assert.Equal(t, []string{`[[1,"a"]]`}, p.results())
	assert.Len(t, open, 3)
}

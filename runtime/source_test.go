package runtime

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A listSource is the least that a source in Go can be: it fetches one URL, whose body is a list of
// ids, and commits them in place of all rows. It has none of the optional abilities.
type listSource struct {
	url    string
	host   source.Host
	cancel func()
}

func defineListSource(settings []byte) (source.Definition, error) {
	var url string
	err := json.Unmarshal(settings, &url)
	return source.Definition{New: func(host source.Host) source.Source { return &listSource{url: url, host: host} }}, err
}

func (s *listSource) Start(run *source.Run) {
	run.Report(wire.Syncing, nil)
	s.cancel = s.host.Fetch(source.Request{URL: s.url}, func(response source.Response) {
		if response.Partial {
			return
		}
		var ids []int64
		if err := json.Unmarshal([]byte(response.Body), &ids); err != nil {
			run.Fail(fault.New(fault.BadResponse, "%s did not answer with a list of ids", s.url))
			return
		}
		tx := run.Begin()
		tx.BeginLoad()
		for _, id := range ids {
			op := table.Op{Verb: table.Upsert, Row: table.Row{table.IntValue(id)}}
			if err := run.Declaration.Check(op); err != nil {
				run.Fail(err)
				return
			}
			tx.Add(op)
		}
		tx.CommitInTurn("loaded", func(error) {})
		run.MarkReady()
		run.Report(wire.Live, nil)
	})
}

func (s *listSource) Stop(error) { s.cancel() }

func withListSource(t *testing.T) *pair {
	p := newPair(t, source.Kinds{"list": defineListSource})
	p.lead(store.Config{Disk: emptyDisk(), Term: "term"})
	p.command(opening(page.Collection{Spec: items, Source: &page.Source{Kind: "list", Settings: []byte(`"/ids"`)}}))
	p.command(&page.SetOwnerRole{Collection: "items", On: true})
	p.command(&page.Subscribe{Subscription: page.Subscription{ID: 2}, Collection: "items"})
	return p
}

func (p *pair) respond(body string) {
	require.Len(p.t, p.fetches, 1)
	assert.Equal(p.t, "/ids", p.fetches[0].URL)
	p.tab.Fetched(p.fetches[0].ID, source.Response{Status: 200, Body: body})
	p.fetches = nil
	p.run()
}

func TestASecondSourceNeedsOnlyToBeRegistered(t *testing.T) {
	p := withListSource(t)
	p.respond("[7,3]")

	result := last[*page.Result](p)
	assert.JSONEq(t, "[[3],[7]]", string(result.Rows))
	assert.True(t, result.Complete)
	assert.Equal(t, wire.Ready, last[*page.Status](p).Status.State)
}

func TestASourceThatCannotWakeIsRestartedByARetry(t *testing.T) {
	p := withListSource(t)
	p.respond("<html>")
	assert.Equal(t, fault.BadResponse, last[*page.Result](p).Error.Code)

	p.command(&page.Online{})
	assert.Empty(t, p.fetches)
	p.command(&page.Retry{})
	p.respond("[]")
	assert.True(t, last[*page.Result](p).Complete)
}

func TestASourceThatCannotProbeConfirmsAWriteInItsNextRun(t *testing.T) {
	const confirmed = 4
	p := withListSource(t)
	p.respond("[]")
	p.command(&page.SetUploaderRole{On: true})
	p.command(inserting(3, "w", "1"))
	p.command(&page.AwaitConfirmed{Call: page.Call{ID: confirmed}, Write: "w"})
	p.command(&page.Answer{ID: last[*page.Upload](p).ID, Outcomes: []page.UploadOutcome{{}}})

	for now := time.Second; len(p.fetches) == 0; now += time.Second {
		require.Less(t, now, time.Minute, "the source was not started again")
		p.tab.Advance(now)
		p.run()
	}
	require.NotContains(t, p.done, uint64(confirmed))
	p.respond("[1]")
	require.Contains(t, p.done, uint64(confirmed))
	assert.Empty(t, p.done[confirmed])
}

func TestAnUnknownKindOfSourceIsRefusedByName(t *testing.T) {
	p := newPair(t, nil)
	p.command(opening(page.Collection{Spec: items, Source: &page.Source{Kind: "list"}}))
	assert.Equal(t, fault.InvalidDeclaration, p.done[1])
	assert.Contains(t, last[*page.Closed](p).Error.Message, `items has a source of the kind "list"`)
}

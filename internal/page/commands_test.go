package page

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestEachCommandIsDecoded(t *testing.T) {
	const (
		runFields   = `"collection":"todos","run":"r"`
		errorField  = `"error":{"code":"closed","message":"why"}`
		editsField  = `"edits":[{"collection":"todos","op":"insert","row":{"id":1}}]`
		queryFields = `"collection":"todos","query":{"limit":5}`
	)
	call, subscription := Call{ID: 1}, Subscription{ID: 1}
	run := Run{Collection: "todos", Run: "r"}
	failure := fault.Error{Code: fault.Closed, Message: "why"}
	row := Cells{"id": json.RawMessage("1")}
	edits := []Edit{{Collection: "todos", Op: InsertVerb, Row: row}}
	change := RowChange{Run: run, Tx: 2, Row: row}
	five := query.Spec{Limit: new(5)}
	open := &Open{
		Call: call, Version: 3, AppVersion: 4, Drop: []string{"old"}, Memory: true,
		Collections: []Collection{{
			Spec:   table.Spec{Name: "todos", Key: []string{"id"}},
			Source: &Source{Kind: "electric", Settings: json.RawMessage(`{"table":"todos"}`)},
		}},
		Repeated: true, CrashedRuntimes: []string{"f"}, FirstID: 5, Store: "s", LastCommit: wire.CommitID{Seq: 6, Term: "t"}, Unsent: 7, Lost: true,
	}
	cases := []struct {
		fields string
		want   Command
	}{
		{`"open","id":1,"version":3,"appVersion":4,"drop":["old"],"memory":true,
			"collections":[{"name":"todos","key":["id"],"source":{"kind":"electric","settings":{"table":"todos"}}}],
			"repeated":true,"crashedRuntimes":["f"],"firstId":5,"store":"s","lastCommit":{"seq":6,"term":"t"},"unsent":7,"lost":true`, open},
		{`"close",` + errorField, &Close{Error: failure}},
		{`"visible","on":true`, &SetVisible{On: true}},
		{`"online"`, &Online{}},
		{`"retry"`, &Retry{}},
		{`"ping"`, &Ping{}},
		{`"seal","id":1`, &Seal{call}},
		{`"answer","id":1,"headers":{"a":"b"},"outcomes":[{"txid":"9","keys":"[]"},{` + errorField + "}]," + errorField + "," + editsField,
			&Answer{ID: 1, Headers: map[string]string{"a": "b"}, Outcomes: []UploadOutcome{{Txid: "9", Keys: "[]"}, {Error: failure}}, Error: failure, Edits: edits}},
		{`"cancel","id":1`, &Cancel{ID: 1}},
		{`"role","collection":"todos","on":true`, &SetOwnerRole{Collection: "todos", On: true}},
		{`"uploader","on":true,"inBatches":true`, &SetUploaderRole{On: true, InBatches: true}},
		{`"resync","id":1,"collection":"todos"`, &Resync{Call: call, Collection: "todos"}},
		{`"awaitTxId","id":1,"collection":"todos","txid":9`, &AwaitTxid{Call: call, Collection: "todos", Txid: 9}},
		{`"sync","id":1,"collection":"todos","values":{"id":1}`, &Sync{Subscription: subscription, Collection: "todos", Values: row}},
		{`"evict","id":1,` + queryFields, &Evict{Call: call, Collection: "todos", Query: five}},
		{`"partitions","id":1,"collection":"todos"`, &ListPartitions{Call: call, Collection: "todos"}},
		{`"subscribe","id":1,` + queryFields, &Subscribe{Subscription: subscription, Collection: "todos", Query: five}},
		{`"select","id":1,"search":"milk","count":true,` + queryFields,
			&Select{subscription, Selection{Collection: "todos", Query: five, Search: "milk", Count: true}}},
		{`"sql","id":1,"sql":"select ?","args":[{"type":"int4","cell":2}]`,
			&SQL{Subscription: subscription, SQL: "select ?", Args: []wire.Argument{{Type: "int4", Cell: json.RawMessage("2")}}}},
		{`"nest","id":1,` + queryFields + `,"include":[{"collection":"tags","count":true,"join":[{"from":"id","to":"todo"}]}]`,
			&Nest{subscription, nested.Spec{Collection: "todos", Query: five, Include: []nested.Spec{
				{Collection: "tags", Count: true, Join: []table.ColumnPair{{From: "id", To: "todo"}}},
			}}}},
		{`"explainNested","id":1,` + queryFields, &ExplainNested{call, nested.Spec{Collection: "todos", Query: five}}},
		{`"limit","id":1,"query":{"limit":5}`, &SetLimit{ID: 1, Query: five}},
		{`"unsubscribe","id":1`, &Unsubscribe{ID: 1}},
		{`"write","id":1,"write":"w","meta":"{}","repeated":true,"action":"a","args":"[]","coalesce":true,` + editsField,
			&Write{Call: call, Write: "w", Meta: "{}", Repeated: true, Action: "a", Args: "[]", Coalesce: true, Edits: edits}},
		{`"accepted","id":1,"write":"w","store":"s"`, &AwaitAccepted{Call: call, Write: "w", Store: "s"}},
		{`"confirmed","id":1,"write":"w","store":"s"`, &AwaitConfirmed{Call: call, Write: "w", Store: "s"}},
		{`"dismiss","id":1,"write":"w"`, &Dismiss{Call: call, Write: "w"}},
		{`"discard","id":1,"write":"w"`, &Discard{Call: call, Write: "w"}},
		{`"follow","id":1`, &FollowTimeline{ID: 1}},
		{`"survey","id":1`, &Survey{call}},
		{`"explain","id":1,` + queryFields, &Explain{call, Selection{Collection: "todos", Query: five}}},

		{`"begin","tx":2,` + runFields, &Begin{Run: run, Tx: 2}},
		{`"reserve","tx":2,` + runFields, &Reserve{Run: run, Tx: 2}},
		{`"replace","tx":2,` + runFields, &Replace{Run: run, Tx: 2}},
		{`"upsert","tx":2,"row":{"id":1},` + runFields, &Upsert{change}},
		{`"update","tx":2,"row":{"id":1},` + runFields, &Update{change}},
		{`"delete","tx":2,"row":{"id":1},` + runFields, &Delete{change}},
		{`"addTxid","tx":2,"txid":9,` + runFields, &AddTxid{Run: run, Tx: 2, Txid: 9}},
		{`"commit","id":1,"tx":2,"cursor":"c",` + runFields, &Commit{Call: call, Run: run, Tx: 2, Cursor: "c"}},
		{`"abandon","tx":2,` + runFields, &Abandon{Run: run, Tx: 2}},
		{`"baseline","id":1,` + runFields, &Baseline{call, run}},
		{`"onSubset",` + runFields, &ServeSubsets{run}},
		{`"ready",` + runFields, &Ready{run}},
		{`"returned",` + runFields, &Returned{run}},
		{`"failed",` + errorField + "," + runFields, &Failed{Run: run, Error: failure}},
		{`"threw","tx":2,` + runFields, &HandlerThrew{Run: run, Tx: 2}},
	}
	var tested, listed []string
	for _, c := range cases {
		commands, err := DecodeCommands(`[{"type":` + c.fields + `}]`)
		assert.NoError(t, err, c.fields)
		assert.Equal(t, []Command{c.want}, commands)
		tested = append(tested, CommandType(c.want))
	}
	for _, command := range Commands {
		listed = append(listed, CommandType(command))
	}
	assert.ElementsMatch(t, listed, tested)
}

func TestAnEditsTermsAreDecoded(t *testing.T) {
	commands, err := DecodeCommands(`[{"type":"write","edits":[{"terms":{
		"changes":[{"column":"votes","kind":"increment","operand":"9007199254740993"}],"expect":{"done":null},"upsert":true
	}}]}]`)
	require.NoError(t, err)
	terms := &wire.OpTerms{
		Changes: []wire.RelativeChange{{Column: "votes", Kind: "increment", Operand: json.RawMessage(`"9007199254740993"`)}},
		Expect:  Cells{"done": json.RawMessage("null")},
		Upsert:  true,
	}
	assert.Equal(t, []Command{&Write{Edits: []Edit{{Terms: terms}}}}, commands)
}

func TestCommandsKeepTheirOrderAndMayHaveTheirTypeAnywhere(t *testing.T) {
	commands, err := DecodeCommands(` [ {"id":1,"type":"cancel"} , {"type":"cancel","id":2}, {"args":[{"type":"text"}],"type":"sql"} ] `)
	require.NoError(t, err)
	assert.Equal(t, []Command{&Cancel{ID: 1}, &Cancel{ID: 2}, &SQL{Args: []wire.Argument{{Type: "text"}}}}, commands)
}

func TestAnUnknownTypeIsRefusedByName(t *testing.T) {
	commands, err := DecodeCommands(`[{"type":"ping"},{"type":"pong"}]`)
	assert.EqualError(t, err, `the page sent a command of the unknown type "pong"`)
	assert.Empty(t, commands)
	_, err = DecodeCommands(`[{"id":1}]`)
	assert.EqualError(t, err, `the page sent a command of the unknown type ""`)
}

func TestMalformedCommandsAreRefused(t *testing.T) {
	for _, text := range []string{``, `{"type":"ping"}`, `[1]`, `[{"type":"ping"}`, `[{"type":"ping"}] x`, `[{"type":"cancel","id":"1"}]`} {
		_, err := DecodeCommands(text)
		assert.Error(t, err, text)
	}
}

// JSON.stringify writes half of a surrogate pair as an escape, so any text of the app's may have one.
func TestLoneSurrogatesAreDecoded(t *testing.T) {
	commands, err := DecodeCommands(`[
		{"\ud800":"\udc00","type":"select","search":"a\ud800\u0041\ud83d\ude00\udc00"},
		{"type":"upsert","collection":"\ud800","row":{"\ud800":"\ud800"}}
	]`)
	require.NoError(t, err)
	assert.Equal(t, []Command{
		&Select{Selection: Selection{Search: "a\ufffdA\U0001f600\ufffd"}},
		&Upsert{RowChange{Run: Run{Collection: "\ufffd"}, Row: Cells{"\ufffd": json.RawMessage(`"\ud800"`)}}},
	}, commands)
}

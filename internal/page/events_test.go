package page

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestEachEventIsEncoded(t *testing.T) {
	const (
		failureJSON  = `{"code":"closed","message":"why"}`
		columnsField = `"columns":[{"name":"id","type":"int4"}]`
	)
	failure := fault.Error{Code: fault.Closed, Message: "why"}
	rows := json.RawMessage("[[1]]")
	columns := []table.ColumnSpec{{Name: "id", Type: "int4"}}
	question := Question{ID: 1}
	cases := []struct {
		event  Event
		fields string
	}{
		{&Done{ID: 1}, `"done","id":1`},
		{&Done{ID: 1, JoinedWrite: "w"}, `"done","id":1,"joinedWrite":"w"`},
		{&Done{ID: 1, Error: failure, Rows: rows, Store: "s"}, `"done","id":1,"error":` + failureJSON + `,"rows":[[1]],"store":"s"`},
		{&Result{ID: 1}, `"result","id":1`},
		{&Result{ID: 1, Rows: rows, Columns: columns, Complete: true, HasMore: true, Partial: true, Store: "s", Seq: 2, Error: failure, Retried: failure},
			`"result","id":1,"rows":[[1]],` + columnsField + `,"complete":true,"hasMore":true,"partial":true,"store":"s","seq":2,` +
				`"error":` + failureJSON + `,"retried":` + failureJSON},
		{&ResultPart{ID: 1, Rows: rows}, `"rows","id":1,"rows":[[1]]`},
		{&Pong{}, `"pong"`},
		{&Closed{Error: failure}, `"closed","error":` + failureJSON},
		{&Status{Collection: "todos", Status: wire.Status{State: wire.Ready, Connection: wire.Live}},
			`"status","collection":"todos","status":{"state":"ready","connection":"live","received":0,"replacing":false}`},
		{&Store{Store: "s", Memory: true, Error: failure}, `"store","store":"s","memory":true,"error":` + failureJSON},
		{&LastCommit{Commit: wire.CommitID{Seq: 2, Term: "t"}}, `"lastCommit","lastCommit":{"seq":2,"term":"t"}`},
		{&NeedsStore{}, `"needsStore","on":false`},
		{&Unsent{}, `"unsent","unsent":0`},
		{&Failing{}, `"failing"`},
		{&Failing{Failing: wire.FailingWrite{ID: "w", Attempts: 3, Error: failure}}, `"failing","failing":{"id":"w","attempts":3,"error":` + failureJSON + `}`},
		{&StartSource{Collection: "todos", Run: "r", Cursor: "c"}, `"start","collection":"todos","run":"r","cursor":"c"`},
		{&StopSource{Collection: "todos", Run: "r", Error: failure}, `"stop","collection":"todos","run":"r","error":` + failureJSON},
		{&Upload{Question: question, Bodies: []string{"{}"}}, `"upload","id":1,"bodies":["{}"]`},
		{&AskHeaders{Question: question, Collection: "todos"}, `"headers","id":1,"collection":"todos"`},
		{&AskPartitionParams{Question: question, Collection: "todos", Values: json.RawMessage(`{"list":7}`)},
			`"partitionParams","id":1,"collection":"todos","values":{"list":7}`},
		{&Evicted{Collection: "todos", Count: 2}, `"evicted","collection":"todos","count":2`},
		{&FetchSubset{Question: question, Collection: "todos", Run: "r", Query: query.Spec{Limit: new(5)}},
			`"subset","id":1,"collection":"todos","run":"r","query":{"limit":5}`},
		{&Migrate{Question: question, Collection: "todos", Columns: columns, Key: []string{"id"}, AppVersion: 4, Rows: rows},
			`"migrate","id":1,"collection":"todos",` + columnsField + `,"key":["id"],"appVersion":4,"rows":[[1]]`},
		{&CancelQuestion{ID: 1}, `"cancel","id":1`},
	}
	var tested []string
	for _, c := range cases {
		assert.Equal(t, `[{"type":`+c.fields+`}`, string(AppendEvent([]byte("["), c.event)))
		tested = append(tested, EventType(c.event))
	}
	for _, event := range Events {
		assert.Contains(t, tested, EventType(event))
	}
}

func TestAListIsAJSONArrayAndStartsAfreshOnceTaken(t *testing.T) {
	var list List
	list.AddKept(Kept{From: 2, Count: 3})
	list.AddRow(todos(t), table.ShownRow{Row: table.Row{table.IntValue(7)}, Pending: true})
	first := list.Take()
	assert.Equal(t, "[]", string(list.Take()))
	list.AddJSON("[8]")
	assert.Equal(t, "[[8]]", string(list.Take()))
	assert.Equal(t, `[{"from":2,"count":3},[7,1]]`, string(first))
}

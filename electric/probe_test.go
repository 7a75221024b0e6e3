package electric

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// insertedRow is an unconfirmed write that inserted row 1, which the store lacks.
var insertedRow = wire.UnconfirmedWrites{
	First: 2, Through: 2,
	Rows: table.Batch(nil).Append(table.Op{Verb: table.Delete, Row: todos.KeyOf(table.Row{table.IntValue(1), table.NullValue})}),
}

// answerWithTwoReasons answers a subset with row 1, which is in the shape by two subqueries.
func (r *rig) answerWithTwoReasons() {
	response := subsetOf("+1")
	response.Body = strings.Replace(response.Body, `"relation"`, `"tags":["a/","/b"],"active_conditions":[true,true],"relation"`, 1)
	asked := r.requests[len(r.requests)-1]
	r.requests = r.requests[:len(r.requests)-1]
	asked.hear(response)
	r.settle()
}

func TestAMoveThatVoidsTheRowsConfirmsNoWrite(t *testing.T) {
	const pastTheProbe = `{"headers":{"control":"up-to-date","global_last_seen_lsn":"600"}}`
	for name, prepare := range map[string]func(*rig){
		"a probe has fetched its rows": func(r *rig) {
			r.source.Probe(insertedRow, wire.Revision{}, func(err error) { require.NoError(r, err) })
			r.answerWithTwoReasons()
			r.answerWithTwoReasons()
		},
		"a probe is fetching them": func(r *rig) {
			r.fetchSubset(everything)
			r.answerWithTwoReasons()
			r.source.Probe(insertedRow, wire.Revision{}, func(err error) { require.NoError(r, err) })
			r.answerWithTwoReasons()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := following(t)
			prepare(r)
			r.logRequest().hear(served("C/20_0", moveOutEvent, pastTheProbe))
			r.settle()
			assert.True(t, r.last.Contents().Invalidate, "the last commit is the move's")
			assert.Zero(t, r.last.Contents().ConfirmThrough)
			assert.Len(t, r.requests, 1, "only the log is followed")
		})
	}
}

func TestAProbeThatIsRefusedAsksOnceMoreWithFreshHeaders(t *testing.T) {
	r := start(t, wire.State{}, withHeaders, onDemand)
	r.giveHeaders(nil, nil)
	r.answer(served("C/10_0", upToDate).with("electric-schema", schema), "direct")
	r.giveHeaders(nil, nil)

	var outcomes []fault.Code
	r.source.Probe(insertedRow, wire.Revision{}, func(err error) { outcomes = append(outcomes, fault.From(err).Code) })
	for _, token := range []string{"old", "new"} {
		require.Empty(t, outcomes)
		r.giveHeaders(map[string]string{"authorization": token}, nil)
		probe := r.findRequest(true)
		assert.Equal(t, token, probe.Headers["authorization"])
		probe.hear(failed(401, ""))
	}
	assert.Equal(t, []fault.Code{fault.Unauthorized}, outcomes)
}

package electric

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wire"
)

const everything = `{}`

// following returns an on-demand source that is up to date in the log C.
func following(t *testing.T, options ...func(*Settings)) *rig {
	return followingSchema(t, schema, options...)
}

func followingSchema(t *testing.T, schema string, options ...func(*Settings)) *rig {
	r := start(t, wire.State{}, append(options, onDemand)...)
	r.answer(served("C/10_0", upToDate).with("electric-schema", schema), "direct")
	return r
}

type subsetOutcome struct {
	ended   bool
	fetched query.Query
	err     error
}

func (r *rig) fetchSubset(spec string) *subsetOutcome {
	q, err := query.Decode(todos, spec)
	require.NoError(r, err)
	outcome := &subsetOutcome{}
	r.run.FetchSubset(q, func(fetched query.Query, err error) { *outcome = subsetOutcome{true, fetched, err} })
	return outcome
}

func (r *rig) findRequest(subset bool) *request {
	r.Helper()
	i := slices.IndexFunc(r.requests, func(asked *request) bool { return strings.Contains(asked.URL, "subset__") == subset })
	require.GreaterOrEqual(r, i, 0, "there is no such request")
	return r.requests[i]
}

func (r *rig) subsetRequest() *request { return r.findRequest(true) }
func (r *rig) logRequest() *request    { return r.findRequest(false) }

func (asked *request) param(name string) string {
	address, _ := url.Parse(asked.URL)
	return address.Query().Get(name)
}

// subsetOf is a subset's response, from a snapshot that is ahead of the log.
func subsetOf(rows string) canned {
	return served("C/10_0").withBody(`{"metadata":{"xmin":"9","xmax":"9","xip_list":[],"database_lsn":"500"},"data":[` + changes(rows) + `]}`)
}

func TestARefusedCastIsNotSentAgain(t *testing.T) {
	const byTitle = `{"where":{"column":"title","op":"eq","values":["a"]},"limit":5}`
	domain := strings.Replace(schema, "varchar", "email", 1)
	r := followingSchema(t, domain)
	outcome := r.fetchSubset(byTitle)
	assert.Equal(t, `"title"::text = $1`, r.subsetRequest().param("subset__where"))
	r.subsetRequest().hear(failed(400, `{"errors":{"subset":{"where":["At location 0: unknown cast from type email to type text"]}}}`))
	assert.Equal(t, always, r.subsetRequest().param("subset__where"))
	r.subsetRequest().hear(subsetOf("+1"))
	require.NoError(t, outcome.err)
	assert.Equal(t, query.Query{Filter: query.Everything, Limit: query.NoLimit}, outcome.fetched)

	next := start(t, wire.State{Cursor: r.last.Contents().Cursor}, onDemand)
	next.answer(served("C/10_0", upToDate).with("electric-schema", domain))
	outcome = next.fetchSubset(byTitle)
	assert.Equal(t, always, next.subsetRequest().param("subset__where"), "the next owner remembers")
	next.subsetRequest().hear(failed(400, "no subsets here"))
	assert.True(t, fault.Is(outcome.err, fault.ShapeRefused))
}

func TestOnlyTheTypeThatARefusalNamesIsGivenUp(t *testing.T) {
	const byTitle = `{"where":{"column":"title","op":"eq","values":["a"]},"limit":5}`
	r := followingSchema(t, strings.Replace(schema, "varchar", "mood", 1))
	r.fetchSubset(byTitle)
	r.subsetRequest().hear(failed(400, "Bad Request"))
	assert.Equal(t, always, r.subsetRequest().param("subset__where"), "a proxy may have hidden the reason")
	r.subsetRequest().hear(subsetOf("+1"))
	r.fetchSubset(byTitle)
	assert.Equal(t, `"title"::text = $1`, r.subsetRequest().param("subset__where"))
}

func filtered(where string) func(*Settings) {
	return func(settings *Settings) { settings.Params["where"] = where }
}

func TestAFilterWithAnORIsEnclosed(t *testing.T) {
	for where, sent := range map[string]string{
		"a OR b":            "(a OR b) AND true = true",
		"(a)or(b)":          "((a)or(b)) AND true = true",
		"a or b -- or not":  "(a or b -- or not\n) AND true = true",
		"((a OR b))":        "(((a OR b))) AND true = true",
		"x = ')' or y = $1": "(x = ')' or y = $1) AND true = true",
		"color AND or_id":   "color AND or_id",
		`"or" = 'it''s or'`: `"or" = 'it''s or'`,
		"x AND (a OR b)":    "x AND (a OR b)",
		"NOT (a OR b)":      "NOT (a OR b)",
	} {
		r := following(t, filtered(where))
		r.fetchSubset(everything)
		assert.Equal(t, sent, r.logRequest().param("where"))
		assert.Equal(t, sent, r.subsetRequest().param("where"))
	}
}

func TestAStoredLogKeepsTheFilterThatItBeganWith(t *testing.T) {
	cursor := position{Handle: "C", Offset: "10_0", ChangesOnly: true}.cursor()
	r := start(t, wire.State{Cursor: cursor}, filtered("a OR b"), onDemand)
	assert.Equal(t, "a OR b", r.request().param("where"))
}

func TestAWholeLogIsNotEnclosedAndSoIsNotProbed(t *testing.T) {
	assert.Equal(t, "a OR b", start(t, wire.State{}, filtered("a OR b")).request().param("where"))

	r := resumed(t, filtered("a OR b"))
	r.answer(served("H/10_0", upToDate))
	var outcome error
	r.source.Probe(wire.UnconfirmedWrites{}, wire.Revision{}, func(err error) { outcome = err })
	assert.True(t, fault.Is(outcome, fault.Unsupported))
}

func TestAProxyThatInsistsOnTheAppsFilterGetsIt(t *testing.T) {
	r := start(t, wire.State{}, filtered("a OR b"), onDemand)
	r.answer(failed(403, ""))
	assert.Equal(t, "a OR b", r.request().param("where"))
	r.answer(served("C/10_0", upToDate), "direct")
	assert.Equal(t, "a OR b", r.request().param("where"))
	r.answer(failed(403, ""))
	r.requireStopped()
}

func TestASubsetWithARepeatedKeyIsAMismatch(t *testing.T) {
	r := followingSchema(t, strings.Replace(schema, `"pk_index":0,`, "", 1))
	outcome := r.fetchSubset(everything)
	r.subsetRequest().hear(subsetOf("+1 +2 +1"))
	assert.True(t, fault.Is(outcome.err, fault.SchemaMismatch))
	assert.ErrorContains(t, outcome.err, "all of its columns")
}

const moveOutEvent = `{"headers":{"event":"move-out","patterns":[{"pos":0,"value":"a"}],"txids":[4,5,6]}}`

func TestEveryTransactionOfAMoveIsRecorded(t *testing.T) {
	r := resumed(t)
	r.request().hear(served("H/10_1", moveOutEvent, upToDate))
	assert.Equal(t, []string{"4", "5", "6"}, r.last.Contents().Txids)
}

func TestAChangeAfterAMoveIsNotDroppedForASubset(t *testing.T) {
	r := following(t)
	r.fetchSubset(everything)
	r.subsetRequest().hear(subsetOf("+1"))
	r.logRequest().hear(served("C/20_0", moveOutEvent, changes("+1@20_0!"), upToDate))
	assert.Equal(t, "direct >0 +1", describe(t, r.last), "the move may have taken the row out")
}

func TestTheTurnIsHeldFromACommitUntilItsAnswer(t *testing.T) {
	r := following(t)
	r.slow = true
	r.answer(served("C/20_0", changes("+1@20_0")))
	assert.Zero(t, r.turns, "the rest of the transaction is awaited")
	r.answer(served("C/20_2", changes("+2@20_2!"), upToDate), "direct +1 +2")
	assert.Equal(t, 1, r.turns)
	r.fetchSubset(everything)
	r.subsetRequest().hear(subsetOf("+3"))
	assert.Equal(t, 2, r.turns)

	r.slow = false
	r.settle()
	assert.Zero(t, r.turns)
}

func TestAVoidThatIsStagedOutlivesItsOwner(t *testing.T) {
	r := following(t)
	r.fetchSubset(everything)
	const twoReasons = `"operation":"insert","tags":["a/","/b"],"active_conditions":[true,false]`
	ahead := subsetOf("+1")
	r.subsetRequest().hear(ahead.withBody(strings.Replace(ahead.Body, `"operation":"insert"`, twoReasons, 1)))
	published := r.last.Contents().Cursor
	r.logRequest().hear(served("C/20_8", moveOutEvent, changes("+2@20_0 +3@20_2 +4@20_4 +5@20_6 +6@20_8!")))
	require.Equal(t, "slice", kindOf(r.last))

	next := start(t, wire.State{Cursor: published, StageCursor: r.last.Contents().Cursor, Stage: wire.Appending}, onDemand)
	next.request().hear(served("C/20_8", upToDate))
	next.settle()
	assert.True(t, next.last.Contents().Invalidate)
	next.request().hear(served("C/30_0", changes("+7@30_0!"), upToDate))
	assert.False(t, next.last.Contents().Invalidate)
	assert.NotContains(t, next.last.Contents().Cursor, "voiding")
}

func TestASubsetIsAskedAgainIfTheLogCannotSayWhichRowWent(t *testing.T) {
	r := following(t)
	outcome := r.fetchSubset(everything)
	// Under a deferrable key, the row that is deleted may be another than the one that is inserted.
	r.logRequest().hear(served("C/20_2", changes("+1@20_0 -1@20_2!"), upToDate))
	behind := subsetOf("+1")
	r.subsetRequest().hear(behind.withBody(strings.ReplaceAll(behind.Body, `"9"`, `"7"`)))
	assert.True(t, fault.Is(outcome.err, fault.Aborted), outcome.err)
}

func TestADeleteIsComparedOnlyIfItsTypesHaveOneSpelling(t *testing.T) {
	for titleType, compared := range map[string]bool{"varchar": true, "flag": false} {
		keyless := strings.NewReplacer(`"pk_index":0,`, "", "varchar", titleType).Replace(schema)
		r := followingSchema(t, keyless)
		r.logRequest().hear(served("C/20_0", changes("-1@20_0!"), upToDate).with("electric-schema", keyless))
		ops, err := r.last.Contents().Ops.Ops(len(todos.Columns))
		require.NoError(t, err)
		assert.Equal(t, compared, strings.Contains(ops[0].Note, "keyMayRepeat"), titleType)
	}
}

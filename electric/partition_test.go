package electric

import (
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// scriptedTitle is that of every row which [changes] inserts.
const scriptedTitle = `a "title"`

// preparePartition returns a rig for the todos that have one title.
func preparePartition(t *testing.T, title string, options ...func(*Settings)) *rig {
	r := prepare(t, wire.State{}, options...)
	r.partitionBy(table.Row{{}, table.TextValue(title)}, "title")
	return r
}

func (r *rig) partitionBy(values table.Row, columns ...string) {
	spec := todos.Spec
	spec.PartitionBy = columns
	d, err := table.Declare(spec)
	require.NoError(r, err)
	r.run.Declaration, r.run.Partition = d, values
}

func startPartition(t *testing.T, title string, options ...func(*Settings)) *rig {
	r := preparePartition(t, title, options...)
	r.run.Start(r.source)
	return r
}

// shapeParams returns the parameters of the request that define its shape, but for the table.
func (r *rig) shapeParams() map[string]string {
	asked, err := url.Parse(r.request().URL)
	require.NoError(r, err)
	params := map[string]string{}
	for name, values := range asked.Query() {
		params[name] = strings.Join(values, " and ")
	}
	delete(params, "table")
	delete(params, "offset")
	return params
}

func TestAPartitionNarrowsTheShapesFilter(t *testing.T) {
	type params = map[string]string
	const value = `x' OR $1 --&where=true`
	for name, c := range map[string]struct{ given, want params }{
		"no filter": {nil, params{"where": `"title" = $1`, "params[1]": value}},
		"an OR":     {params{"where": "a OR b"}, params{"where": `(a OR b) AND "title" = $1`, "params[1]": value}},
		"a comment": {params{"where": "a -- why"}, params{"where": "(a -- why\n) AND \"title\" = $1", "params[1]": value}},
		"parameters": {
			params{"where": "a = $1 AND b = $2", "params[1]": "a", "params[2]": "b"},
			params{"where": `(a = $1 AND b = $2) AND "title" = $3`, "params[1]": "a", "params[2]": "b", "params[3]": value},
		},
		"a gap that the server fills": {
			params{"where": "a = $1 AND b = $2", "params[2]": "b"},
			params{"where": `(a = $1 AND b = $2) AND "title" = $3`, "params[2]": "b", "params[3]": value},
		},
		"a named parameter": {
			params{"params[org]": "o"},
			params{"where": `"title" = $1`, "params[org]": "o", "params[1]": value},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var shared, before params
			r := startPartition(t, value, func(settings *Settings) {
				maps.Copy(settings.Params, c.given)
				shared, before = settings.Params, maps.Clone(settings.Params)
			})
			assert.Equal(t, c.want, r.shapeParams())
			assert.Equal(t, before, shared, "the next partition would be narrowed to this one too")
		})
	}
}

func TestEachPartitionColumnGoesByTheServersName(t *testing.T) {
	r := prepare(t, wire.State{}, func(settings *Settings) { settings.Names = map[string]string{"title": `The "Title"`} })
	r.partitionBy(table.Row{table.IntValue(-7), table.TextValue("")}, "title", "id")
	r.run.Start(r.source)
	assert.Equal(t, map[string]string{"where": `"id" = $1 AND "The ""Title""" = $2`, "params[1]": "-7", "params[2]": ""}, r.shapeParams())
}

func TestTheAppsPartitionParamsAreLaidOverTheShapes(t *testing.T) {
	r := preparePartition(t, "a", filtered("open"), func(settings *Settings) {
		settings.PartitionParams = true
		settings.Params["room"] = "any"
	})
	r.run.PartitionParams = map[string]string{"room": "7"}
	r.run.Start(r.source)
	assert.Equal(t, map[string]string{"where": "open", "room": "7"}, r.shapeParams())
}

func TestASubsetOfAPartitionIsNarrowedToo(t *testing.T) {
	r := startPartition(t, scriptedTitle, filtered("a OR b"), onDemand)
	r.answer(served("C/10_0", upToDate), "direct")
	r.fetchSubset(everything)
	assert.Equal(t, `(a OR b) AND "title" = $1`, r.subsetRequest().param("where"))
	assert.Equal(t, scriptedTitle, r.subsetRequest().param("params[1]"))

	r.subsetRequest().hear(subsetOf("+1"))
	r.settle()
	assert.EqualValues(t, 500, r.last.Contents().SubsetLSN)
}

func TestAPartitionsCommitSaysHowFarItHasFollowed(t *testing.T) {
	r := startPartition(t, scriptedTitle)
	r.request().hear(served("H/30_0", changes("+1@20_0! ~1@30_0!"), upToDate))
	r.settle()
	r.request().hear(served("H/30_0", upToDate))
	r.settle()
	require.True(t, r.last.Contents().Whole)
	assert.EqualValues(t, 99, r.last.Contents().LSN)
}

func TestARowOfAnotherPartitionIsRefused(t *testing.T) {
	for _, operation := range []string{"insert", "update"} {
		r := startPartition(t, "mine")
		r.answer(served("H/30_0", strings.Replace(changes("+1@30_0!"), "insert", operation, 1), upToDate))
		assert.ErrorContains(t, r.status.Error, `schema-mismatch: the shape for the partition {"title":"mine"} of todos sent a row whose title is "a \"title\""`)
		r.requireStopped()
	}
}

func TestOnlyA403ThatFreshCredentialsDoNotMendForbidsTheRows(t *testing.T) {
	for _, c := range []struct {
		first, second int
		isForbidden   bool
	}{{403, 403, true}, {401, 403, true}, {403, 401, false}, {401, 401, false}, {403, 404, false}} {
		r := startPartition(t, "mine", withHeaders)
		r.giveHeaders(nil, nil)
		r.answer(failed(c.first, ""))
		assert.False(t, r.run.WasForbidden)
		r.giveHeaders(nil, nil)
		r.answer(failed(c.second, ""))
		r.requireStopped()
		assert.Equal(t, c.isForbidden, r.run.WasForbidden, c)
	}
}

func TestARefusedSubsetForbidsNoRows(t *testing.T) {
	r := following(t)
	outcome := r.fetchSubset(everything)
	r.subsetRequest().hear(failed(403, ""))
	r.settle()
	require.Error(t, outcome.err)
	assert.False(t, r.run.WasForbidden)
}

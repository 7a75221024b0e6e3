package catalog_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/storetest"
	"github.com/tabstep/tabstep/internal/table"
)

// mostOnAShelf is small, so that a test reaches it.
const mostOnAShelf = 2

// where returns the field of a query or a coverage that has one condition.
func where(op, column string, values ...string) string {
	cells, _ := json.Marshal(values)
	return fmt.Sprintf(`"where":{"op":%q,"column":%q,"values":%s}`, op, column, cells)
}

func cover(t *testing.T, c *catalog.Collection, fields string) {
	coverage, err := query.DecodeCoverage(c.Declaration, "{"+fields+"}")
	require.NoError(t, err)
	require.NoError(t, c.Coverage().Add(coverage, mostOnAShelf))
}

// reach says how far a query's rows are stored: "none", "all", or the id of the last.
func reach(t *testing.T, c *catalog.Collection, fields string) string {
	q, err := query.Decode(c.Declaration, "{"+fields+"}")
	require.NoError(t, err)
	set, err := c.Coverage().Serving(q)
	require.NoError(t, err)
	switch {
	case len(set) == 0:
		return "none"
	case set.IsWhole():
		return "all"
	}
	require.Len(t, set, 1)
	return set[0].Through[0].Bytes
}

func openNotes(t *testing.T) (*storetest.File, *catalog.Collection) {
	f := storetest.Open(t, create, storetest.Notes("notes"))
	return f, f.Collection("notes")
}

func TestLookUpsCrowdOutNeitherAListNorEachOther(t *testing.T) {
	_, c := openNotes(t)
	cover(t, c, where("gt", "title", "x"))
	for i := range 270 {
		cover(t, c, where("eq", "title", fmt.Sprint(i)))
	}
	assert.Equal(t, "all", reach(t, c, where("gt", "title", "x")))
	assert.Equal(t, "all", reach(t, c, where("eq", "title", "0")))
	assert.Equal(t, "none", reach(t, c, where("eq", "title", "270")))
}

func TestAShelfForgetsItsOldestEntry(t *testing.T) {
	_, c := openNotes(t)
	for _, pattern := range []string{"a%", "b%", "c%"} {
		cover(t, c, where("like", "title", pattern))
	}
	assert.Equal(t, "none", reach(t, c, where("like", "title", "a%")))
	assert.Equal(t, "all", reach(t, c, where("like", "title", "b%")))
}

func TestAListOfValuesIsCoveredAsFarAsAllOfThemAre(t *testing.T) {
	_, c := openNotes(t)
	const byID = `,"orderBy":[{"column":"id"}]`
	cover(t, c, where("in", "title", "a", "b"))
	cover(t, c, where("in", "title", "c", "d")+byID+`,"through":["m"]`)
	cover(t, c, where("eq", "title", "e")+byID+`,"through":["k"]`)
	for want, titles := range map[string][]string{"all": {"b", "a"}, "m": {"a", "c"}, "k": {"a", "d", "e"}, "none": {"a", "f"}} {
		assert.Equal(t, want, reach(t, c, where("in", "title", titles...)), titles)
	}
}

func TestStretchesOfAListJoinUpAndServeBothDirections(t *testing.T) {
	f, c := openNotes(t)
	const up, down = `"orderBy":[{"column":"id"}]`, `"orderBy":[{"column":"id","descending":true}]`
	cover(t, c, up+`,"from":["k"],"through":["m"]`)
	cover(t, c, down+`,"from":["h"],"through":["f"]`)
	assert.Equal(t, "h", reach(t, c, up+`,"after":{"id":"g"}`))
	assert.Equal(t, "none", reach(t, c, up+`,"after":{"id":"i"}`))
	cover(t, c, up+`,"from":["h"],"through":["k"]`)
	assert.Equal(t, []string{"1"}, f.Select("select count(*) from tabstep_shelves"))
	assert.Equal(t, "m", reach(t, c, up+`,"after":{"id":"g"}`))
	assert.Equal(t, "f", reach(t, c, up+`,"before":{"id":"l"}`))
	assert.Equal(t, "none", reach(t, c, up))
}

func TestCoverageThatAnOlderReleaseStoredStillCounts(t *testing.T) {
	f, c := openNotes(t)
	require.NoError(t, f.DB.Run("insert into tabstep_coverage (collection, coverage) values ('notes', ?)", table.TextValue("{"+where("eq", "title", "a")+"}")))
	assert.Equal(t, "all", reach(t, c, where("eq", "title", "a")))
	require.NoError(t, c.Invalidate())
	assert.Equal(t, "none", reach(t, c, where("eq", "title", "a")))
}

func TestAnOlderReleasesInvalidationEndsCoverageThatItCannotSee(t *testing.T) {
	_, c := openNotes(t)
	cover(t, c, where("eq", "title", "a"))
	c.Epoch++
	assert.Equal(t, "none", reach(t, c, where("eq", "title", "a")))
}

func TestAWiderFilterIsFoundUnderTheColumnsThatItFixes(t *testing.T) {
	_, c := openNotes(t)
	const (
		owners = `{"op":"in","column":"title","values":["x","y"]}`
		ids    = `{"op":"in","column":"id","values":["1","2","3"]}`
		pinned = `{"op":"eq","column":"title","values":["pinned"]}`
	)
	cover(t, c, `"where":{"op":"or","args":[`+owners+`,`+pinned+`]}`)
	assert.Equal(t, "all", reach(t, c, `"where":{"op":"or","args":[{"op":"and","args":[`+owners+`,`+ids+`]},`+pinned+`]}`))
}

package issues

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

func TestGenerateRelated(t *testing.T) {
	const count = 5000
	plain := slices.Collect(Generate(count, now))
	handles := map[pg.Value]string{}
	threads := make([][]string, count)
	var issue pg.Row
	var last pg.Value
	at := -1
	comments := 0
	bodies := map[string]bool{}
	before := func(a, b pg.Value) bool { return pg.DateTime.SortKey(a.Text).Compare(pg.DateTime.SortKey(b.Text)) <= 0 }
	for table, row := range GenerateRelated(count, now) {
		requireTyped(t, table.Columns, row)
		switch table {
		case Users:
			handles[row[0]] = row[1].Text
		case AuthoredIssues:
			issue = row
			last = row[colCreatedAt]
			at++
			require.Equal(t, plain[at], row[:colAuthorID])
			require.NotEmpty(t, handles[row[colAuthorID]])
		case Comments:
			author, body, written := handles[row[2]], row[3].Text, row[4]
			require.True(t, IsCommentOn(row, issue))
			require.NotEmpty(t, author)
			require.True(t, before(last, written) && before(written, issue[colUpdatedAt]))
			require.NotContains(t, threads[at], body)
			require.NotContains(t, body, "@"+author)
			requireOnSubject(t, issue, body)
			threads[at] = append(threads[at], body)
			last = written
			bodies[body] = true
			comments++
		}
	}
	assert.Len(t, handles, 200)
	assert.Len(t, userIDs, 200, "handles are distinct")
	assert.InEpsilon(t, 0.4*count, comments, 0.1)
	assert.Greater(t, len(bodies), comments/2)
	assert.Greater(t, len(slices.Concat(threads[count-50:]...)), 150)
	assert.Less(t, len(slices.Concat(threads[:500]...)), 150)
}

func requireOnSubject(t *testing.T, issue pg.Row, body string) {
	t.Helper()
	said, title := strings.ToLower(body), strings.ToLower(issue[colTitle].Text)
	for _, team := range teams {
		for _, area := range team.areas {
			for _, subject := range slices.Concat([]string{area.name}, area.symptoms, area.wishes) {
				subject = strings.ToLower(subject)
				if strings.Contains(said, subject) {
					require.Contains(t, title, subject, body)
				}
			}
		}
	}
}

func TestNoThreadRunsOutOfRemarks(t *testing.T) {
	for _, kind := range kinds {
		remarks := remarksByKind[kind.label]
		assert.GreaterOrEqual(t, min(len(remarks.early), len(remarks.later)), maxThreadLength/2, kind.label)
		assert.NotEmpty(t, remarks.last, kind.label)
	}
}

func TestCommentOnAnIssueThatAUserWrote(t *testing.T) {
	issue := withAuthor(newRandom(), slices.Collect(Generate(1, now))[0])
	issue[colTeam], issue[colLabels] = pg.Text("mine"), pg.Text("{}")
	var comment pg.Row
	change := pg.Change{Old: issue, New: make(pg.Row, len(issue))}
	for comment == nil {
		comment = MaybeComment(&change, now)
	}
	requireTyped(t, Comments.Columns, comment)
	assert.Equal(t, slices.Replace(slices.Clone(issue), colUpdatedAt, colUpdatedAt+1, comment[4]), change.New)
}

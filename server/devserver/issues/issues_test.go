package issues

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func requireTyped(t *testing.T, columns []pg.Column, row pg.Row) {
	t.Helper()
	require.Len(t, row, len(columns))
	for i, column := range columns {
		if !row[i].Valid {
			require.True(t, column.Type.Nullable, column.Name)
			continue
		}
		canonical, err := column.Type.Canonical(row[i].Text)
		require.NoError(t, err)
		require.Equal(t, canonical, row[i].Text)
	}
}

func requireWellFormed(t *testing.T, row pg.Row) {
	t.Helper()
	requireTyped(t, columns, row)
	rank := func(column int) pg.SortKey { return pg.DateTime.SortKey(row[column].Text) }
	require.LessOrEqual(t, rank(colCreatedAt).Compare(rank(colUpdatedAt)), 0)
	require.LessOrEqual(t, rank(colUpdatedAt).Compare(pg.DateTime.SortKey(pg.Timestamptz(now))), 0)
	require.NotContains(t, row[colTitle].Text+row[colDescription].Text, "{")
}

func TestGenerate(t *testing.T) {
	rows := slices.Collect(Generate(3000, now))
	require.Equal(t, rows, slices.Collect(Generate(3000, now)))

	size := 0
	for i, row := range rows {
		requireWellFormed(t, row)
		require.Equal(t, strconv.Itoa(i+1), row[colNumber].Text)
		for _, value := range row {
			size += len(value.Text)
		}
	}
	assert.InDelta(t, 330, size/len(rows), 20)

	tally := func(rows []pg.Row, column int) map[string]int {
		counts := map[string]int{}
		for _, row := range rows {
			counts[row[column].Text]++
		}
		return counts
	}
	oldest, newest := rows[:50], rows[len(rows)-50:]
	assert.Len(t, tally(rows, colID), len(rows))
	assert.Greater(t, tally(oldest, colStatus)[closed], 40)
	assert.Less(t, tally(newest, colStatus)[closed], 20)
	assert.GreaterOrEqual(t, len(tally(newest, colTitle)), 49)
}

func TestEveryTitleNamesItsSubject(t *testing.T) {
	for _, kind := range kinds {
		for _, title := range kind.titles {
			assert.Contains(t, title, "{area}")
		}
	}
}

func TestNextChange(t *testing.T) {
	table := Table(pg.Name{Schema: "public", Table: "issues"})
	rows := slices.Collect(Generate(100, now))
	recent := func(n int) (pg.Row, error) { return rows[len(rows)-1-n], nil }
	seen := map[string]bool{}
	for range 2000 {
		change, err := NextChange(table, recent, now)
		require.NoError(t, err)
		if change.New == nil {
			seen["delete"] = true
			continue
		}
		requireWellFormed(t, change.New)
		require.Equal(t, pg.Timestamptz(now), change.New[colUpdatedAt].Text)
		if change.Old == nil {
			seen["insert"] = true
			require.Equal(t, "101", change.New[colNumber].Text)
			continue
		}
		for i, column := range columns {
			if change.Old[i] != change.New[i] {
				seen[column.Name] = true
			}
		}
	}
	assert.Equal(t, map[string]bool{"insert": true, "delete": true, "status": true, "assignee": true, "title": true, "updated_at": true}, seen)
}

package issues

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

var titleTags = []string{"Follow-up: ", "Needs decision: ", "Blocked: ", "Next release: "}

// NextChange invents one change to a table of issues. recent returns the row
// that was inserted n rows before the last, or nil.
func NextChange(table *pg.Table, recent func(n int) (pg.Row, error), now time.Time) (pg.Change, error) {
	authored := reflect.DeepEqual(table, AuthoredIssues)
	if !authored && !reflect.DeepEqual(table, Table(table.Name)) {
		return pg.Change{}, fmt.Errorf("table %s does not have the columns of generated issues; seed it first", table.Name)
	}
	random := newRandom()
	fileIssue := func(number int) pg.Row {
		issue := newIssue(random, number, open, now)
		if authored {
			return withAuthor(random, issue)
		}
		return issue
	}
	change := pg.Change{Table: table}
	newest, err := recent(0)
	if err != nil {
		return change, err
	}
	if newest == nil {
		change.New = fileIssue(1)
		return change, nil
	}
	last, _ := strconv.Atoi(newest[colNumber].Text) // the column is an int4
	// Most work is on recent issues, which are also the ones on screen.
	back := random.IntN(max(1, min(last, pick(random, []int{40, 40, 200, 2000}))))
	change.Old, err = recent(back)
	if err != nil {
		return change, err
	}
	roll := random.IntN(100)
	if roll < 25 || change.Old == nil {
		change.Old = nil
		change.New = fileIssue(last + 1)
		return change, nil
	}
	// A change with no new row is a delete. The newest issue is never deleted, so that no number is given out twice.
	if roll < 28 && back > 0 {
		return change, nil
	}
	change.New = slices.Clone(change.Old)
	change.New[colUpdatedAt] = pg.Text(pg.Timestamptz(now))
	switch {
	case roll < 65:
		changeStatus(random, change.New)
	case roll < 88:
		reassign(random, change.New)
	default:
		retitle(random, change.New)
	}
	return change, nil
}

// MaybeComment sometimes turns an update of a row of AuthoredIssues into a comment on it. The update then only
// moves updated_at. It returns the comment, or nil.
func MaybeComment(change *pg.Change, now time.Time) pg.Row {
	random := newRandom()
	if change.Old == nil || change.New == nil || random.IntN(5) >= 2 {
		return nil
	}
	copy(change.New, change.Old)
	change.New[colUpdatedAt] = pg.Text(pg.Timestamptz(now))
	thread := newThread(random, change.New)
	return thread.comment(thread.remarks.later, thread.pickAuthor(), now)
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())) }

func changeStatus(random *rand.Rand, row pg.Row) {
	next := open
	switch row[colStatus].Text {
	case open:
		next = pick(random, []string{inProgress, inProgress, inProgress, closed})
	case inProgress:
		next = pick(random, []string{closed, closed, closed, open})
	}
	row[colStatus] = pg.Text(next)
	if next != open && !row[colAssignee].Valid {
		reassign(random, row)
	}
}

func reassign(random *rand.Rand, row pg.Row) {
	others := slices.DeleteFunc(slices.Clone(teamOf(row).members), func(member string) bool { return member == row[colAssignee].Text })
	row[colAssignee] = pg.Text(pick(random, others))
}

// retitle adds or removes a tag, so that the title still fits the description.
func retitle(random *rand.Rand, row pg.Row) {
	for _, tag := range titleTags {
		if title, ok := strings.CutPrefix(row[colTitle].Text, tag); ok {
			row[colTitle] = pg.Text(title)
			return
		}
	}
	row[colTitle] = pg.Text(pick(random, titleTags) + row[colTitle].Text)
}

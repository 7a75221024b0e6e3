// Package issues owns the demo's data: the issues, users and comments of an invented
// software company, and the changes that its teams make to them. It does no I/O.
package issues

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// The columns, by their place in a row.
const (
	colID = iota
	colNumber
	colTitle
	colDescription
	colStatus
	colPriority
	colTeam
	colAssignee
	colLabels
	colCreatedAt
	colUpdatedAt
	// colAuthorID is only in AuthoredIssues.
	colAuthorID
)

var columns = []pg.Column{
	colID:          {Name: "id", Type: pg.Type{Name: "uuid"}},
	colNumber:      {Name: "number", Type: pg.Type{Name: "int4"}},
	colTitle:       {Name: "title", Type: pg.Type{Name: "text"}},
	colDescription: {Name: "description", Type: pg.Type{Name: "text"}},
	colStatus:      {Name: "status", Type: pg.Type{Name: "text"}},
	colPriority:    {Name: "priority", Type: pg.Type{Name: "int2"}},
	colTeam:        {Name: "team", Type: pg.Type{Name: "text"}},
	colAssignee:    {Name: "assignee", Type: pg.Type{Name: "text", Nullable: true}},
	colLabels:      {Name: "labels", Type: pg.Type{Name: "text", Dims: 1}},
	colCreatedAt:   {Name: "created_at", Type: pg.Type{Name: "timestamptz"}},
	colUpdatedAt:   {Name: "updated_at", Type: pg.Type{Name: "timestamptz"}},
}

const (
	open       = "open"
	inProgress = "in_progress"
	closed     = "closed"

	day     = 24 * time.Hour
	history = 4 * 365 * day
)

// Table returns the definition of a table of issues.
func Table(name pg.Name) *pg.Table { return &pg.Table{Name: name, Columns: columns, Key: []int{colID}} }

// Generate yields count issues, oldest first. The same count always gives the
// same issues, at the same distances before now.
func Generate(count int, now time.Time) iter.Seq[pg.Row] {
	return func(yield func(pg.Row) bool) {
		for row := range generate(count, now) {
			if !yield(row) {
				return
			}
		}
	}
}

// lifetime is how long ago an issue was filed, and for how long after that it was worked on.
type lifetime struct{ age, active time.Duration }

func generate(count int, now time.Time) iter.Seq2[pg.Row, lifetime] {
	return func(yield func(pg.Row, lifetime) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range count {
			// The power crowds issues towards the present, as in a growing company.
			back := (float64(count-i) - random.Float64()) / float64(count)
			age := time.Minute + time.Duration(math.Pow(back, 1.3)*float64(history))
			active := min(time.Duration(random.ExpFloat64()*float64(12*day)), time.Duration(random.Float64()*float64(age)))
			row := newIssue(random, i+1, statusAt(random, age), now.Add(-age))
			row[colUpdatedAt] = pg.Text(pg.Timestamptz(now.Add(active - age)))
			if !yield(row, lifetime{age, active}) {
				return
			}
		}
	}
}

func statusAt(random *rand.Rand, age time.Duration) string {
	fresh := math.Exp(-float64(age) / float64(120*day))
	switch {
	case random.Float64() > 0.07+0.78*fresh:
		return closed
	case random.Float64() < 0.08+0.24*fresh:
		return inProgress
	}
	return open
}

func newIssue(random *rand.Rand, number int, status string, at time.Time) pg.Row {
	team := pick(random, teams)
	topic := topic{random, team, pick(random, team.areas)}
	kind := pickKind(random)
	var assignee pg.Value
	if status != open || random.IntN(5) < 3 {
		assignee = pg.Text(pick(random, team.members))
	}
	labels := []string{kind.label, topic.area.label}
	if random.IntN(4) == 0 {
		labels = append(labels, pick(random, kind.extraLabels))
	}
	title, description := topic.titleAndDescription(kind)
	stamp := pg.Text(pg.Timestamptz(at))
	return pg.Row{
		colID:          pg.Text(newUUID(random)),
		colNumber:      pg.Text(strconv.Itoa(number)),
		colTitle:       pg.Text(title),
		colDescription: pg.Text(description),
		colStatus:      pg.Text(status),
		colPriority:    pg.Text(strconv.Itoa(pick(random, kind.priorities))),
		colTeam:        pg.Text(team.name),
		colAssignee:    assignee,
		colLabels:      pg.Text(pg.Array(labels...)),
		colCreatedAt:   stamp,
		colUpdatedAt:   stamp,
	}
}

func newUUID(random *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x",
		random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), 0x8000|random.IntN(1<<14), random.Int64N(1<<48))
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

package issues

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// The tables of a tracker.
var (
	Authored = define("issues", slices.Concat(columns, []pg.Column{column("author_id", "int4")})...)
	Users    = define("users", column("id", "int4"), column("handle", "text"), column("team", "text"), column("role", "text"))
	Comments = define("comments", column("id", "uuid"), column("issue_id", "uuid"), column("author_id", "int4"),
		column("body", "text"), column("created_at", "timestamptz"))
)

func define(name string, columns ...pg.Column) *pg.Table {
	return &pg.Table{Name: pg.Name{Schema: "public", Table: name}, Columns: columns, Key: []int{0}}
}

func column(name, kind string) pg.Column { return pg.Column{Name: name, Type: pg.Type{Name: kind}} }

// IsOn reports whether a comment belongs to an issue.
func IsOn(comment, issue pg.Row) bool { return comment[1] == issue[colID] }

// Tracker yields the users, and then each issue of Generate with an author, followed by its comments.
func Tracker(count int, now time.Time) iter.Seq2[*pg.Table, pg.Row] {
	return func(yield func(*pg.Table, pg.Row) bool) {
		for _, u := range users {
			if !yield(Users, pg.Row{userIDs[u.handle], pg.Text(u.handle), pg.Text(u.team), pg.Text(u.role)}) {
				return
			}
		}
		random := rand.New(rand.NewPCG(3, 4))
		for issue, life := range generate(count, now) {
			if issue = withAuthor(random, issue); !yield(Authored, issue) {
				return
			}
			for _, comment := range discussion(random, issue, now.Add(-life.age), life) {
				if !yield(Comments, comment) {
					return
				}
			}
		}
	}
}

// discussion returns an issue's comments, oldest first, all between its filing and its last update.
func discussion(random *rand.Rand, issue pg.Row, filed time.Time, life life) []pg.Row {
	// Over the whole history this comes to 0.4 comments for each issue.
	mean := 0.21 + 4.2*math.Exp(-float64(life.age)/float64(30*day))
	comments := make([]pg.Row, min(maxThread, int(mean*(random.ExpFloat64()+random.ExpFloat64())/2+random.Float64())))
	if len(comments) == 0 {
		return nil
	}
	thread := newThread(random, issue)
	for i := range comments {
		at := filed.Add(time.Duration(float64(life.active) * (float64(i) + random.Float64()) / float64(len(comments))))
		switch {
		case i == len(comments)-1 && issue[colStatus].Text == closed:
			comments[i] = thread.comment(thread.remarks.last, issue[colAssignee].Text, at)
		case i < (len(comments)+1)/2:
			comments[i] = thread.comment(thread.remarks.early, thread.speaker(), at)
		default:
			comments[i] = thread.comment(thread.remarks.later, thread.speaker(), at)
		}
	}
	return comments
}

package issues

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// The tables that GenerateRelated fills.
var (
	AuthoredIssues = defineTable("issues", slices.Concat(columns, []pg.Column{column("author_id", "int4")})...)
	Users          = defineTable("users", column("id", "int4"), column("handle", "text"), column("team", "text"), column("role", "text"))
	Comments       = defineTable("comments", column("id", "uuid"), column("issue_id", "uuid"), column("author_id", "int4"),
		column("body", "text"), column("created_at", "timestamptz"))
)

func defineTable(name string, columns ...pg.Column) *pg.Table {
	return &pg.Table{Name: pg.Name{Schema: "public", Table: name}, Columns: columns, Key: []int{0}}
}

func column(name, kind string) pg.Column { return pg.Column{Name: name, Type: pg.Type{Name: kind}} }

// IsCommentOn reports whether a comment belongs to an issue.
func IsCommentOn(comment, issue pg.Row) bool { return comment[1] == issue[colID] }

// GenerateRelated yields the users, and then each issue of Generate with an author, followed by its comments.
func GenerateRelated(count int, now time.Time) iter.Seq2[*pg.Table, pg.Row] {
	return func(yield func(*pg.Table, pg.Row) bool) {
		for _, u := range users {
			if !yield(Users, pg.Row{userIDs[u.handle], pg.Text(u.handle), pg.Text(u.team), pg.Text(u.role)}) {
				return
			}
		}
		random := rand.New(rand.NewPCG(3, 4))
		for issue, lifetime := range generate(count, now) {
			issue = withAuthor(random, issue)
			if !yield(AuthoredIssues, issue) {
				return
			}
			for _, comment := range discussion(random, issue, now.Add(-lifetime.age), lifetime) {
				if !yield(Comments, comment) {
					return
				}
			}
		}
	}
}

// discussion returns an issue's comments, oldest first, all between its filing and its last update.
func discussion(random *rand.Rand, issue pg.Row, filed time.Time, lifetime lifetime) []pg.Row {
	// Over the whole history this comes to 0.4 comments for each issue.
	mean := 0.21 + 4.2*math.Exp(-float64(lifetime.age)/float64(30*day))
	count := int(mean*(random.ExpFloat64()+random.ExpFloat64())/2 + random.Float64())
	comments := make([]pg.Row, min(maxThreadLength, count))
	if len(comments) == 0 {
		return nil
	}
	thread := newThread(random, issue)
	for i := range comments {
		at := filed.Add(time.Duration(float64(lifetime.active) * (float64(i) + random.Float64()) / float64(len(comments))))
		switch {
		case i == len(comments)-1 && issue[colStatus].Text == closed:
			comments[i] = thread.comment(thread.remarks.last, issue[colAssignee].Text, at)
		case i < (len(comments)+1)/2:
			comments[i] = thread.comment(thread.remarks.early, thread.pickAuthor(), at)
		default:
			comments[i] = thread.comment(thread.remarks.later, thread.pickAuthor(), at)
		}
	}
	return comments
}

package oracle

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tabstep/tabstep/internal/source"
)

// A row is all there is to the model's data. V is new with every write.
type row struct {
	ID, Group, Rank, V int
	// Pending marks a row that is shown with an unsettled write on top.
	Pending bool
}

type rows map[int]row

// A change is one row's part in a server transaction.
type change struct {
	// verb is upsert, delete, or update, which sets V alone.
	verb string
	row  row
}

// A server remembers every state that it has had. Version n is the state after its
// nth transaction.
type server struct {
	states []rows
	// log[n] is the transaction that made version n.
	log [][]change
	// txids[n] is its id. All collections are of one database, whose next id is at nextTxid.
	txids    []uint64
	nextTxid *uint64
	// deploys holds the version at which each log began. Only the last can be followed.
	deploys []int
	// written has the last version that gave a row each content.
	written map[row]int
	// shifts has the versions that were made by [server.shift].
	shifts map[int]bool
	// membership is nil unless the shape has subqueries.
	membership *membership
	// noSubsets puts a proxy in the way that lets only the log through.
	noSubsets bool
	// cdn is nil unless the shape is in a group. It has the answers that brought no change, by their address.
	cdn map[string]source.Response
	// announcedEarly is the highest lsn that an up-to-date has named while it held changes back.
	announcedEarly int
	reach          func(premise string)
	// partitions has a server for each group, if the collection has partitions. Those know that they are one.
	partitions  []*server
	isPartition bool
	// isForbidden has every request answered with 403.
	isForbidden bool
}

func newServer(nextTxid *uint64) *server {
	return &server{states: []rows{{}}, log: [][]change{nil}, txids: []uint64{0}, nextTxid: nextTxid, deploys: []int{0}, written: map[row]int{}, shifts: map[int]bool{}}
}

func (s *server) head() int   { return len(s.states) - 1 }
func (s *server) deploy() int { return len(s.deploys) - 1 }

// commit applies those of the changes that do something, and reports whether any did.
func (s *server) commit(txid uint64, changes ...change) bool {
	state := maps.Clone(s.states[s.head()])
	var done []change
	for _, c := range changes {
		old, exists := state[c.row.ID]
		switch {
		case c.verb == "upsert":
			state[c.row.ID] = c.row
		case !exists:
			continue
		case c.verb == "update":
			old.V = c.row.V
			c.row, state[old.ID] = old, old
		default:
			c.row = old
			delete(state, old.ID)
		}
		done = append(done, c)
		if c.verb != "delete" {
			s.written[c.row] = len(s.states)
		}
	}
	if len(done) > 0 {
		s.states, s.log, s.txids = append(s.states, state), append(s.log, done), append(s.txids, txid)
		s.updatePartitions()
	}
	return len(done) > 0
}

// steady returns the rows that have not changed since a version.
func (s *server) steady(version int) rows {
	steady := maps.Clone(s.states[version])
	for _, c := range slices.Concat(s.log[version+1:]...) {
		delete(steady, c.row.ID)
	}
	return steady
}

// A question is the model's query: one group or all, by rank and then id.
type question struct {
	group, limit int
	descending   bool
	// listed, unless it is empty, has a digit for each group that a list allows.
	listed string
	// id, unless it is 0, asks for that row alone.
	id int
	// after, unless it is 0, begins the answer after the place of a row whose rank and id are both that. With backward, it ends before it.
	after    int
	backward bool
}

const all = -1

// answer returns the rows that q asks for, and whether there are more.
func (q question) answer(from rows) (answer []row, more bool) {
	answer = slices.DeleteFunc(from.list(), func(r row) bool { return !q.admitsGroup(r.Group) || q.id != 0 && r.ID != q.id })
	slices.SortStableFunc(answer, func(a, b row) int {
		if q.descending {
			a, b = b, a
		}
		return cmp.Compare(a.Rank, b.Rank)
	})
	answer = slices.DeleteFunc(answer, q.isBeyondBound)
	switch {
	case q.limit == all || len(answer) <= q.limit:
		return answer, false
	case q.backward:
		return answer[len(answer)-q.limit:], true
	}
	return answer[:q.limit], true
}

func (q question) isBeyondBound(r row) bool {
	byRank := cmp.Compare(r.Rank, q.after)
	if q.descending {
		byRank = -byRank
	}
	place := cmp.Or(byRank, cmp.Compare(r.ID, q.after))
	return q.after != 0 && (q.backward && place >= 0 || !q.backward && place <= 0)
}

// list returns the rows in order of id.
func (r rows) list() []row {
	return slices.SortedFunc(maps.Values(r), func(a, b row) int { return cmp.Compare(a.ID, b.ID) })
}

package query

import "github.com/tabstep/tabstep/internal/table"

// A PieceRequest asks the store for one piece of a window's rows.
type PieceRequest struct {
	// Query is that of all the pieces together.
	Query Query
	// After has the sorted columns of the last row so far, and is nil for the first piece.
	After table.Row
	// Rows and Bytes measure the pieces so far.
	Rows, Bytes int
	// ToTheEnd asks for all the rest at once.
	ToTheEnd bool
}

// A Piece is the store's answer to a [PieceRequest].
type Piece struct {
	// Seq is the store's, and NewestCommit that of the collection's last commit.
	Seq, NewestCommit uint64
	Rows              []table.ShownRow
	Bytes             int
	Coverage          CoverageSet
	// More is true if another piece follows.
	More bool
}

// A load gathers a window's rows, in one piece or in many. Commits may come between the
// pieces. A row that none of them touches is in exactly one piece, and in its place. Any other
// may be missing or stand twice, until the delta that touches it has been applied.
type load struct {
	query Query
	// asked is true from a request until its answer.
	asked bool
	// rows and bytes are what has come, and seq is the store's at the first piece.
	rows  []table.ShownRow
	bytes int
	seq   uint64
	// missed holds the deltas since the load began. Its pieces may predate them.
	missed []Delta
}

func newLoad(q Query, spare int) *load {
	if q.Limit != NoLimit {
		q.Limit += spare
	}
	return &load{query: q}
}

func (l *load) next(d *table.Declaration) PieceRequest {
	l.asked = true
	request := PieceRequest{Query: l.query, Rows: len(l.rows), Bytes: l.bytes}
	if len(l.rows) == 0 {
		return request
	}
	last := l.rows[len(l.rows)-1].Row
	request.After = make(table.Row, len(d.Columns))
	for _, term := range l.query.Order {
		request.After[term.Column] = last[term.Column]
	}
	return request
}

func (l *load) add(piece Piece) {
	if len(l.rows) == 0 {
		l.seq = piece.Seq
	}
	l.asked = false
	l.rows = append(l.rows, piece.Rows...)
	l.bytes += piece.Bytes
}

// Rest returns the query for the rest of q's answer, of which count rows through last have been read.
func (q Query) Rest(last table.Row, count int) Query {
	q.After = last
	if q.Limit != NoLimit {
		q.Limit -= count
	}
	return q
}

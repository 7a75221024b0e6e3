package wire

// A file that loses the end of its WAL keeps its id, and gives the lost seqs to other commits.
// But only one term ever makes a commit, so a seq and that term tell the two apart.

// A CommitID names one commit: its seq, and the term that made it, if that is known.
type CommitID struct {
	Seq  uint64 `json:"seq"`
	Term string `json:"term"`
}

func (m *CommitID) code(c *codec) {
	number(c, &m.Seq)
	text(c, &m.Term)
}

// A TermHistory has the first commit of each of the latest terms that made any, oldest first.
type TermHistory []CommitID

// CommitAt names the commit at seq. Its term is empty if the history begins later.
func (h TermHistory) CommitAt(seq uint64) CommitID {
	id := CommitID{Seq: seq}
	for _, first := range h {
		if first.Seq <= seq {
			id.Term = first.Term
		}
	}
	return id
}

// Has reports whether the store still has a commit that a tab has heard of.
func (m *Pong) Has(heard CommitID) bool {
	own := m.Terms.CommitAt(heard.Seq)
	return heard.Seq <= m.Seq && (own.Term == "" || own.Term == heard.Term)
}

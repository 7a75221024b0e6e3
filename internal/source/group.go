package source

import (
	"math"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/sorting"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// A Group commits the logs of several collections together, so that readers see only whole
// transactions of their server (M3). All its members give each transaction the same position.
//
// Each member holds what it has read, and says up to which position that is all. The group commits up to
// the lowest of those. What a member cannot hold goes into its next commit at once, and so into a
// stage. That commit must then be at a position no lower.
type Group struct {
	size int
	// members has those whose source is running, in order of name.
	members []*Member
	send    func(*wire.CommitGroup, func(*wire.Reply, error))
	// gathered is the commit that is being put together, and answers has what each of its parts waits with.
	gathered *wire.CommitGroup
	answers  []func(*wire.Reply, error)
}

// NewGroup returns a group of so many collections, which calls the store with send.
func NewGroup(size int, send func(*wire.CommitGroup, func(*wire.Reply, error))) *Group {
	return &Group{size: size, send: send}
}

// A Member is one run's part in a group.
type Member struct {
	group *Group
	run   *Run
	hooks MemberHooks

	// isLoading is true while the source gathers a replacement by itself.
	isLoading bool
	// tx has what must be in the next commit, and cursor is where that ends.
	tx     *Tx
	cursor func() string
	// least is the lowest position that the next commit can be at.
	least uint64
	// confirms is true if the next commit confirms the writes of [Run.ConfirmThrough].
	confirms bool

	// held has what was read after tx, in order.
	held     []Piece
	heldSize Size
	// reached is the position up to which every change has been read.
	reached uint64
}

// MemberHooks tell a source what its group does.
type MemberHooks struct {
	// OnWanted is called when [Member.Wanted] may have changed.
	OnWanted func()
	// OnCommit is called once a commit has been sent, and OnAnswer once it has been answered.
	OnCommit func(wasLoad bool)
	OnAnswer func(error)
}

// A Piece is some ops of one server transaction.
type Piece struct {
	Position uint64
	Ops      table.Batch
	Count    int
	Txids    []string
	// Cursor returns the place after the piece. It is called only if that ends the transaction.
	Cursor func() string
}

// Join adds a run, until it leaves.
func (g *Group) Join(run *Run, hooks MemberHooks) *Member {
	m := &Member{group: g, run: run, hooks: hooks}
	g.members = append(g.members, m)
	sorting.By(g.members, func(a, b *Member) int { return strings.Compare(a.run.Declaration.Name, b.run.Declaration.Name) })
	return m
}

// Leave ends the member. The others keep what they hold until its collection's next run has caught up.
func (m *Member) Leave() {
	m.group.members = slices.DeleteFunc(m.group.members, func(other *Member) bool { return other == m })
}

// BeginLoad gives up all that the member has read, because its log is gone.
func (m *Member) BeginLoad() {
	if m.tx != nil {
		m.tx.Abandon()
	}
	*m = Member{group: m.group, run: m.run, hooks: m.hooks, isLoading: true}
}

// EndLoad takes a replacement that has every change up to a position.
func (m *Member) EndLoad(tx *Tx, cursor func() string, position uint64) {
	m.isLoading = false
	m.tx, m.cursor = tx, cursor
	m.least, m.reached = position, position
}

// ConfirmRunWrites says that the writes of [Run.ConfirmThrough] lie before what the member has reached.
func (m *Member) ConfirmRunWrites() {
	m.confirms = true
	m.least = max(m.least, m.reached)
}

// IsConfirming reports whether the next commit confirms those writes.
func (m *Member) IsConfirming() bool { return m.confirms }

// Hold takes the next piece of the log. It may lie below what a server has called reached, and is never dropped for that.
func (m *Member) Hold(piece Piece) {
	m.held = append(m.held, piece)
	m.heldSize.Ops += piece.Count
	m.heldSize.Bytes += len(piece.Ops)
}

// Reach says that every change up to a position has been given to the member.
func (m *Member) Reach(position uint64) { m.reached = max(m.reached, position) }

// StopShortOf says that only a part of the transaction at a position has, whatever was said before.
func (m *Member) StopShortOf(position uint64) { m.reached = position - 1 }

// IsFull reports whether the source must stop reading until the group has committed.
func (m *Member) IsFull() bool { return m.heldSize.Reaches(m.run.Limits.Slice) }

// IsCaughtUp reports whether all that the member has read has been sent to the store.
func (m *Member) IsCaughtUp() bool { return !m.isLoading && !m.mustCommit(math.MaxUint64) }

// Wanted returns a position that the group waits for this member to reach, or 0.
func (m *Member) Wanted() uint64 {
	g := m.group
	if !g.isWhole() {
		return 0
	}
	wanted := g.least()
	for _, other := range g.members {
		wanted = max(wanted, other.newest())
	}
	if m.reached >= wanted {
		return 0
	}
	return wanted
}

// newest returns the position of the last piece that is held, or 0.
func (m *Member) newest() uint64 {
	if len(m.held) == 0 {
		return 0
	}
	return m.held[len(m.held)-1].Position
}

// mustCommit reports whether the member has anything for a commit at a position.
func (m *Member) mustCommit(position uint64) bool {
	return m.tx != nil || m.confirms || len(m.held) > 0 && m.held[0].Position <= position
}

// release moves the pieces up to a position into the next commit.
func (m *Member) release(position uint64) {
	for len(m.held) > 0 && m.held[0].Position <= position {
		piece := m.held[0]
		m.held[0] = Piece{}
		m.held = m.held[1:]
		m.heldSize.Ops -= piece.Count
		m.heldSize.Bytes -= len(piece.Ops)

		m.beginTx()
		for _, id := range piece.Txids {
			m.tx.AddTxid(id)
		}
		m.tx.AddBatch(piece.Ops, piece.Count)
		m.cursor = piece.Cursor
		m.least = max(m.least, piece.Position)
	}
}

func (m *Member) beginTx() {
	if m.tx == nil {
		m.tx = m.run.Begin()
	}
}

// Update lets the group act on what the member has been told.
func (m *Member) Update() {
	g := m.group
	g.commitIfDue()
	for _, member := range g.members {
		if !member.IsFull() {
			continue
		}
		// A position that the group waits for is never raised, or busy members could take turns to stay ahead for ever.
		if least := g.least(); least > 0 {
			member.release(least)
		} else {
			member.release(member.newest())
		}
	}
	for _, member := range g.members {
		member.hooks.OnWanted()
	}
}

// isWhole reports whether every collection's source is running, and has loaded.
func (g *Group) isWhole() bool {
	return len(g.members) == g.size && !slices.ContainsFunc(g.members, func(m *Member) bool { return m.isLoading })
}

// least returns the lowest position that the next commit can be at.
func (g *Group) least() (position uint64) {
	for _, m := range g.members {
		position = max(position, m.least)
	}
	return position
}

func (g *Group) commitIfDue() {
	position := uint64(math.MaxUint64)
	for _, m := range g.members {
		position = min(position, m.reached)
	}
	hasChanges := slices.ContainsFunc(g.members, func(m *Member) bool { return m.mustCommit(position) })
	if !g.isWhole() || position < g.least() || !hasChanges {
		return
	}
	// Every member is in the commit, changed or not, so that the store checks what each was built on (D3).
	g.gathered = &wire.CommitGroup{}
	for _, m := range g.members {
		m.commit(position)
	}
	request, answers := g.gathered, g.answers
	g.gathered, g.answers = nil, nil
	g.send(request, func(reply *wire.Reply, err error) {
		for _, answer := range answers {
			answer(reply, err)
		}
	})
}

func (m *Member) commit(position uint64) {
	m.release(position)
	m.beginTx()
	tx, cursor := m.tx, ""
	if m.cursor != nil {
		cursor = m.cursor()
	}
	if m.confirms {
		tx.ConfirmRunWrites()
	}
	m.tx, m.cursor, m.least, m.confirms = nil, nil, 0, false
	tx.Claim(Claims{Loaded: true, Whole: true})
	tx.CommitInTurn(cursor, m.hooks.OnAnswer)
	m.hooks.OnCommit(tx.Replacing())
}

// Gather takes a member's request if that is part of the group's commit, and so must not be sent alone. g may be nil.
func (g *Group) Gather(request wire.SourceRequest, done func(*wire.Reply, error)) (isTaken bool) {
	if g == nil || g.gathered == nil || !wire.EndsTransaction(request) {
		return false
	}
	g.gathered.Members = append(g.gathered.Members, request)
	g.answers = append(g.answers, done)
	return true
}

package oracle

import (
	"fmt"
	"maps"
	"slices"
)

// A membership makes a server's shape one with subqueries. A row is in the shape while its group
// is joined or, if there is a second subquery, while the parity of its rank is.
type membership struct {
	subqueries int
	// hidden holds the table's rows that are outside the shape.
	hidden rows
	// joined[n] is what was joined at version n, and moves has the versions at which that changed.
	joined []map[pattern]bool
	moves  map[int]pattern
}

// A pattern is one value of one subquery: position 0 has groups, and position 1 parities.
type pattern struct{ position, value int }

func newMembership(subqueries int) *membership {
	allGroups := map[pattern]bool{{0, 0}: true, {0, 1}: true, {0, 2}: true}
	return &membership{subqueries: subqueries, hidden: rows{}, joined: []map[pattern]bool{allGroups}, moves: map[int]pattern{}}
}

func (m *membership) at(version int) map[pattern]bool {
	return m.joined[min(version, len(m.joined)-1)]
}

func (m *membership) admits(r row, version int) bool {
	joined := m.at(version)
	return joined[pattern{0, r.Group}] || joined[pattern{1, r.Rank % 2}]
}

// headers returns a row's tags and conditions as of a version.
func (m *membership) headers(r row, version int) string {
	if m == nil {
		return ""
	}
	byGroup, byParity := m.at(version)[pattern{0, r.Group}], m.at(version)[pattern{1, r.Rank % 2}]
	if m.subqueries == 1 {
		return fmt.Sprintf(`,"tags":["%d"],"active_conditions":[%v]`, r.Group, byGroup)
	}
	return fmt.Sprintf(`,"tags":["%d/","/%d"],"active_conditions":[%v,%v]`, r.Group, r.Rank%2, byGroup, byParity)
}

// visible turns changes to the table into changes to the shape.
func (s *server) visible(changes []change) []change {
	m := s.membership
	if m == nil {
		return changes
	}
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.verb == "update" {
			continue
		}
		delete(m.hidden, c.row.ID)
		if c.verb == "upsert" && !m.admits(c.row, s.head()) {
			m.hidden[c.row.ID] = c.row
			s.written[c.row] = len(s.states)
			changes[i].verb = "delete"
		}
	}
	return changes
}

// move joins or leaves a value, in a transaction that changes no row of the table.
func (s *server) move(txid uint64, p pattern, join bool) {
	m := s.membership
	need(m != nil && p.position < m.subqueries && m.at(s.head())[p] != join, "a subquery with a value to move")
	for len(m.joined) <= s.head() {
		m.joined = append(m.joined, m.at(s.head()))
	}
	joined := maps.Clone(m.at(s.head()))
	joined[p] = join
	m.joined = append(m.joined, joined)
	version := s.head() + 1
	m.moves[version] = p

	table := slices.Concat(s.states[s.head()].list(), m.hidden.list())
	state := rows{}
	var changes []change
	for _, r := range table {
		_, wasHidden := m.hidden[r.ID]
		delete(m.hidden, r.ID)
		switch admitted := m.admits(r, version); {
		case admitted && wasHidden:
			state[r.ID] = r
			changes = append(changes, change{"upsert", r})
		case admitted:
			state[r.ID] = r
		case wasHidden:
			m.hidden[r.ID] = r
		default:
			m.hidden[r.ID] = r
			changes = append(changes, change{"delete", r})
		}
	}
	s.states, s.log, s.txids = append(s.states, state), append(s.log, changes), append(s.txids, txid)
	s.updatePartitions()
}

// moveMessages returns what Electric's log has for a version, if that is a move. A move-out
// brings no deletes, and a move-in only the rows that were outside the shape.
func (s *server) moveMessages(version int) (messages []string, isMove bool) {
	m := s.membership
	if m == nil {
		return nil, false
	}
	p, isMove := m.moves[version]
	if !isMove {
		return nil, false
	}
	const event = `{"headers":{"event":"%s","patterns":[{"pos":%d,"value":"%d"}],"txids":[%d]}}`
	if !m.at(version)[p] {
		return []string{fmt.Sprintf(event, "move-out", p.position, p.value, uint32(s.txids[version]))}, true
	}
	messages = []string{fmt.Sprintf(event, "move-in", p.position, p.value, uint32(s.txids[version]))}
	for _, c := range s.log[version] {
		messages = append(messages, c.message(m.headers(c.row, version)+`,"is_move_in":true`, true))
	}
	return messages, true
}

// subqueryMoves join the others in a history whose shapes have subqueries.
var subqueryMoves = []move{
	{weight: 10, text: "server {join|leave} {group 0|group 1|group 2|parity 0|parity 1} IN"},
	{weight: 4, text: "deliver A all; server leave group 1; server join group 1; server churn 20 #; query A NAME limit all; answer A; deliver A {1|all}"},
	{weight: 4, text: "deliver A all; server join parity 0; server leave parity 0; server join parity 0; server leave group 0; query A NAME limit all; answer A; deliver A all"},
}

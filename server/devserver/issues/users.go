package issues

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

type user struct{ handle, team, role string }

// users has each team's members, who are its engineers, and then four colleagues for each member.
// A user's id is one more than its index.
var users = func() (all []user) {
	colours := splitList("amber|ashen|azure|copper|coral|dusky|golden|hazel|indigo|ivory|jade|olive|russet|sable|silver|slate|tawny")
	for _, team := range teams {
		for _, member := range team.members {
			all = append(all, user{member, team.name, "engineer"})
		}
	}
	for _, member := range slices.Clone(all) {
		for _, role := range splitList("support|tester|designer|product") {
			all = append(all, user{colours[len(all)%len(colours)] + "-" + member.handle, member.team, role})
		}
	}
	return all
}()

var userIDs = func() map[string]pg.Value {
	ids := map[string]pg.Value{}
	for i, user := range users {
		ids[user.handle] = pg.Text(strconv.Itoa(i + 1))
	}
	return ids
}()

// withAuthor adds the author's id to an issue. Half of a team's issues come from its own engineers.
func withAuthor(random *rand.Rand, issue pg.Row) pg.Row {
	author := pick(random, users).handle
	if random.IntN(2) == 0 {
		author = pick(random, teamOf(issue).members)
	}
	return append(issue, userIDs[author])
}

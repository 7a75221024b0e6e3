package issues

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// maxThreadLength is small enough that no thread runs out of remarks.
const maxThreadLength = 12

// thread writes the comments of one issue.
type thread struct {
	topic
	issue   pg.Row
	remarks remarks
	// filled starts with what the issue itself says, so that comments keep to its story.
	filled map[string]string
	used   []string
}

// newThread reads the subject back from the row, which is all that traffic has.
func newThread(random *rand.Rand, issue pg.Row) *thread {
	team := teamOf(issue)
	labelled := func(label string) bool {
		return slices.Contains(strings.Split(strings.Trim(issue[colLabels].Text, "{}"), ","), label)
	}
	t := &thread{topic: topic{random: random, team: team}, issue: issue, remarks: generalRemarks, filled: map[string]string{}}
	i := slices.IndexFunc(team.areas, func(a area) bool { return labelled(a.label) })
	k := slices.IndexFunc(kinds, func(k *kind) bool { return labelled(k.label) })
	if i < 0 || k < 0 {
		return t
	}
	t.area, t.remarks = team.areas[i], remarksByKind[kinds[k].label]
	text := strings.ToLower(issue[colTitle].Text + " " + issue[colDescription].Text)
	for slot, fillings := range map[string][]string{
		"symptom": t.area.symptoms, "wish": t.area.wishes, "when": team.conditions, "waste": phrases["waste"], "chore": phrases["chore"],
	} {
		if i := slices.IndexFunc(fillings, func(f string) bool { return strings.Contains(text, strings.ToLower(f)) }); i >= 0 {
			t.filled[slot] = fillings[i]
		}
	}
	return t
}

// pickAuthor is usually one of the team's engineers.
func (t *thread) pickAuthor() string {
	if t.random.IntN(4) == 0 {
		return pick(t.random, users).handle
	}
	return pick(t.random, t.team.members)
}

func (t *thread) comment(templates []string, author string, at time.Time) pg.Row {
	template := pick(t.random, slices.DeleteFunc(slices.Clone(templates), func(s string) bool { return slices.Contains(t.used, s) }))
	t.used = append(t.used, template)
	// Nobody mentions themselves, and each comment has its own figures.
	t.filled["member"] = "@" + pick(t.random, slices.DeleteFunc(slices.Clone(t.team.members), func(m string) bool { return m == author }))
	delete(t.filled, "few")
	body := capitalise(t.expand(template, t.filled))
	return pg.Row{pg.Text(newUUID(t.random)), t.issue[colID], userIDs[author], pg.Text(body), pg.Text(pg.Timestamptz(at))}
}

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

// newThread works out an issue's topic from its row, since simulated traffic knows nothing else about the issue.
func newThread(random *rand.Rand, issue pg.Row) *thread {
	team := teamOf(issue)
	labelled := func(label string) bool {
		return slices.Contains(strings.Split(strings.Trim(issue[colLabels].Text, "{}"), ","), label)
	}
	t := &thread{topic: topic{random: random, team: team}, issue: issue, remarks: generalRemarks, filled: map[string]string{}}
	areaIndex := slices.IndexFunc(team.areas, func(a area) bool { return labelled(a.label) })
	kindIndex := slices.IndexFunc(kinds, func(k *kind) bool { return labelled(k.label) })
	if areaIndex < 0 || kindIndex < 0 {
		return t
	}
	t.area = team.areas[areaIndex]
	t.remarks = remarksByKind[kinds[kindIndex].label]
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

// pickAuthor returns the handle of a comment's author, who is usually one of the team's engineers.
func (t *thread) pickAuthor() string {
	if t.random.IntN(4) == 0 {
		return pick(t.random, users).handle
	}
	return pick(t.random, t.team.members)
}

func (t *thread) comment(templates []string, author string, at time.Time) pg.Row {
	unused := slices.DeleteFunc(slices.Clone(templates), func(s string) bool { return slices.Contains(t.used, s) })
	template := pick(t.random, unused)
	t.used = append(t.used, template)
	// Nobody mentions themselves, and each comment has its own figures.
	colleagues := slices.DeleteFunc(slices.Clone(t.team.members), func(m string) bool { return m == author })
	t.filled["member"] = "@" + pick(t.random, colleagues)
	delete(t.filled, "few")
	body := capitalise(t.expand(template, t.filled))
	return pg.Row{pg.Text(newUUID(t.random)), t.issue[colID], userIDs[author], pg.Text(body), pg.Text(pg.Timestamptz(at))}
}

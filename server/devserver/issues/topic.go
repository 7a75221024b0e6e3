package issues

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// topic is what one issue is about.
type topic struct {
	random *rand.Rand
	team   *team
	area   area
}

// titleAndDescription fills the kind's templates. A slot keeps its first filling throughout,
// so the description tells the same story as the title.
func (t topic) titleAndDescription(k *kind) (title, description string) {
	filled := map[string]string{}
	sentence := func(templates []string) string {
		return capitalise(t.expand(pick(t.random, templates), filled))
	}
	return sentence(k.titles), sentence(k.openings) + " " + sentence(k.closings)
}

func capitalise(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// expand replaces each {slot} of a template, and remembers its choices in filled.
func (t topic) expand(template string, filled map[string]string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(template, "{")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var slot string
		slot, template, _ = strings.Cut(rest, "}")
		if filled[slot] == "" {
			filled[slot] = t.fill(slot)
		}
		out.WriteString(filled[slot])
	}
}

func (t topic) fill(slot string) string {
	switch slot {
	case "area":
		return t.area.name
	case "symptom":
		return pick(t.random, t.area.symptoms)
	case "wish":
		return pick(t.random, t.area.wishes)
	case "when":
		return pick(t.random, t.team.conditions)
	case "member":
		return "@" + pick(t.random, t.team.members)
	case "version":
		return "v" + strconv.Itoa(2+t.random.IntN(4)) + "." + strconv.Itoa(t.random.IntN(30))
	case "few":
		return strconv.Itoa(3 + t.random.IntN(12))
	case "ms":
		return strconv.Itoa(50 * (3 + t.random.IntN(14)))
	}
	return pick(t.random, phrases[slot])
}

func pickKind(random *rand.Rand) *kind {
	roll := random.IntN(100)
	for _, k := range kinds[1:] {
		roll -= k.percent
		if roll < 0 {
			return k
		}
	}
	return kinds[0]
}

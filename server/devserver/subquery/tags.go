package subquery

import (
	"crypto/md5"
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/shapes"
)

// Tagger names the reasons for which rows are in one log.
//
// As in Electric, every term of every group has a position of its own, counted
// through the groups in order. A term that two groups share therefore has two.
type Tagger struct {
	filter *Filter
	// positions holds the index of the term at each position.
	positions []int
	// salt keeps the hashes of two logs apart.
	salt string
}

// NewTagger returns a tagger for a new log.
func NewTagger(filter *Filter) *Tagger {
	tagger := &Tagger{filter: filter, salt: rand.Text()}
	for _, group := range filter.groups {
		tagger.positions = append(tagger.positions, group...)
	}
	return tagger
}

// Tags returns the tags of an evaluated row.
func (t *Tagger) Tags(row pg.Row) shapes.Tags {
	var tags shapes.Tags
	termResults := termResultsOf(row)
	position := 0
	for _, group := range t.filter.groups {
		slots := make([]string, len(t.positions))
		for _, i := range group {
			slots[position] = t.slot(t.filter.terms[i], row)
			tags.Active = append(tags.Active, termResults[i] == termTrue)
			position++
		}
		tags.Tags = append(tags.Tags, strings.Join(slots, "/"))
	}
	return tags
}

// slot returns what a row's tag has at the position of a term.
func (t *Tagger) slot(term term, row pg.Row) string {
	if term.subquery == nil {
		return "1"
	}
	return t.hash(keyOf(row, term.columns))
}

// Patterns returns the patterns by which a client finds the rows of a move.
func (t *Tagger) Patterns(move Move) []shapes.Pattern {
	var patterns []shapes.Pattern
	keys := move.values.sortedKeys()
	for position, i := range t.positions {
		if t.filter.terms[i].subquery != move.subquery {
			continue
		}
		for _, key := range keys {
			patterns = append(patterns, shapes.Pattern{Position: position, Value: t.hash(key)})
		}
	}
	return patterns
}

func (t *Tagger) hash(key string) string {
	sum := md5.Sum([]byte(t.salt + key))
	return hex.EncodeToString(sum[:])
}

// Package tags owns the rule by which a row stays in a shape whose filter has a subquery. Electric sends no delete
// when a subquery stops matching: it tags each row with the reasons that it is in the shape, and later sends a move
// that says which of them no longer hold. The package stores nothing, and imports nothing of tabstep's.
//
// The JSON of its types is part of the file format.
package tags

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/sorting"
)

// A Set holds the reasons for which one row is in its shape.
type Set struct {
	// Tags has a tag for each AND-group of the filter. A tag has a slot for each of the
	// filter's conditions, separated by slashes, and empty if the group lacks it.
	Tags []string `json:"tags,omitempty"`
	// Active says which conditions hold. Older servers do not send it.
	Active []bool `json:"active,omitempty"`
}

// A Change is what an insert or an update says about its row's tags.
type Change struct {
	Set
	Removed []string `json:"removed,omitempty"`
}

// Empty reports whether the change says nothing, as in a shape with no subquery.
func (c Change) Empty() bool { return len(c.Tags)+len(c.Removed)+len(c.Active) == 0 }

// A Move is Electric's move-in or move-out event: the condition at Position has begun or ceased to hold for the rows
// that have a tag with Value in that slot.
type Move struct {
	In       bool   `json:"in,omitempty"`
	Position int    `json:"position"`
	Value    string `json:"value"`
}

// Slot names the move's position and value as [Set.Slots] does.
func (m Move) Slot() string { return strconv.Itoa(m.Position) + "/" + m.Value }

// Slots lists the filled slots of the row's tags, each as "position/value". A move finds its rows by these.
func (s *Set) Slots() (slots []string) {
	for _, tag := range s.Tags {
		for position, value := range strings.Split(tag, "/") {
			if value != "" {
				slots = append(slots, Move{Position: position, Value: value}.Slot())
			}
		}
	}
	sorting.By(slots, cmp.Compare)
	return slices.Compact(slots)
}

// Change applies a change. A change that has both tags and active conditions lists all of the row's tags, so it
// replaces the set. A row from a subset relies on that, since a subset cannot name the tags that the row has lost.
func (s *Set) Change(c Change) {
	if c.Active != nil && len(c.Tags) > 0 {
		*s = c.Set
		return
	}
	s.Tags = slices.DeleteFunc(s.Tags, func(tag string) bool { return slices.Contains(c.Removed, tag) || slices.Contains(c.Tags, tag) })
	s.Tags = append(s.Tags, c.Tags...)
	if c.Active != nil {
		s.Active = c.Active
	}
}

// Move applies a move to a row that has its slot, and reports whether the row stays.
func (s *Set) Move(m Move) (stays bool) {
	if s.Active == nil {
		// Without active conditions, a move-out removes the tags that have its slot.
		s.Tags = slices.DeleteFunc(s.Tags, func(tag string) bool {
			return !m.In && slices.Contains((&Set{Tags: []string{tag}}).Slots(), m.Slot())
		})
		return len(s.Tags) > 0
	}
	if m.Position < len(s.Active) {
		s.Active[m.Position] = m.In
	}
	return m.In || slices.ContainsFunc(s.Tags, s.tagHolds)
}

// tagHolds reports whether every condition of the tag's AND-group is active.
func (s *Set) tagHolds(tag string) bool {
	for position, value := range strings.Split(tag, "/") {
		active := position < len(s.Active) && s.Active[position]
		if value != "" && !active {
			return false
		}
	}
	return true
}

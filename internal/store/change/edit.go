package change

import (
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/wire"
)

// An Edit is what a change does to a collection other than by its source: the app's
// writes, their outcomes, and the outbox's record of them.
type Edit struct {
	Collection *catalog.Collection
	Writer     *overlay.Writer
	draft      *Draft
}

// Edit returns the change's one edit of a collection.
func (ch *Change) Edit(name string) (*Edit, error) {
	for _, edit := range ch.edits {
		if edit.Collection.Name() == name {
			return edit, nil
		}
	}
	c, err := ch.Catalog.Find(name)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, wire.Target{Collection: name}.Outdated()
	}
	edit := &Edit{Collection: c, draft: ch.NewDraft(c)}
	edit.Writer, err = ch.Writer(c.Table(), edit.draft)
	if err != nil {
		return nil, err
	}
	ch.edits = append(ch.edits, edit)
	return edit, nil
}

// AnnounceEdits adds the edits to the notice. The outbox comes last, so a tab applies the rows' parts before
// it, unless those must wait at a gate.
func (ch *Change) AnnounceEdits() error {
	var ofApp, ofOutbox []*Edit
	for _, edit := range ch.edits {
		switch {
		case edit.draft.IsEmpty():
		case edit.Collection.Declaration == outbox.Declaration:
			ofOutbox = append(ofOutbox, edit)
		default:
			ofApp = append(ofApp, edit)
		}
	}
	for _, edit := range slices.Concat(ofApp, ofOutbox) {
		ch.Announce(edit.Collection, edit.draft.Part)
		if err := ch.Save(edit.Collection); err != nil {
			return err
		}
	}
	return nil
}

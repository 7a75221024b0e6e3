package change

import (
	"slices"

	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/catalog"
	"github.com/tabstep/tabstep/internal/store/overlay"
	"github.com/tabstep/tabstep/internal/wire"
)

// An Editor changes a collection other than by its source: the app's
// writes, their outcomes, the outbox's record of them, and evictions.
type Editor struct {
	Collection *catalog.Collection
	Writer     *overlay.Writer
	change     *Change
	draft      *Draft
}

// Reload has tabs read the collection's rows again.
func (e *Editor) Reload() { e.draft.Reload() }

// Copies returns one partition's versions of the server's rows.
func (e *Editor) Copies(partition *catalog.Collection) (apply.Copies, error) {
	return e.change.Copies(partition, e.draft)
}

// EditorOf is [Change.Editor] for a tab whose declaration of the collection must still be the stored one.
func (ch *Change) EditorOf(target wire.Target) (*Editor, error) {
	editor, err := ch.Editor(target.Collection)
	if err == nil && editor.Collection.Declaration.Identity != target.Identity {
		return nil, target.Outdated()
	}
	return editor, err
}

// Editor returns the change's one editor of a collection.
func (ch *Change) Editor(name string) (*Editor, error) {
	for _, edit := range ch.editors {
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
	edit := &Editor{Collection: c, change: ch, draft: ch.NewDraft(c)}
	edit.Writer, err = ch.Writer(c.Table(), edit.draft)
	if err != nil {
		return nil, err
	}
	ch.editors = append(ch.editors, edit)
	return edit, nil
}

// AnnounceEdits adds the edits to the notice. The outbox comes last, so a tab applies the rows' parts before
// it, unless those must wait at a gate.
func (ch *Change) AnnounceEdits() error {
	var ofApp, ofOutbox []*Editor
	for _, edit := range ch.editors {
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

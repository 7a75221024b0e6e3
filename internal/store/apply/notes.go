package apply

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/wire"
)

// A NoteReader decodes the notes of ops. It remembers the last, which the ops of a server
// transaction mostly share.
type NoteReader struct {
	text string
	note wire.Note
}

// Read returns the note that an op has as text.
func (r *NoteReader) Read(text string) (wire.Note, error) {
	if text == "" {
		return wire.Note{}, nil
	}
	if text != r.text {
		var note wire.Note
		if err := json.Unmarshal([]byte(text), &note); err != nil {
			return note, err
		}
		r.text, r.note = text, note
	}
	return r.note, nil
}

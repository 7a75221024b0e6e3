package store

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// The store's [wire.TermHistory] is JSON in lineage, a last column of tabstep_store. The first commit
// adds that column, since opening a file writes nothing.

// keptTerms is how long the history gets. A tab that sleeps through more terms that commit
// knows only by the seq whether the file went back.
const keptTerms = 32

// decodeTerms reads the history in the row of tabstep_store.
func decodeTerms(row table.Row) (terms wire.TermHistory, err error) {
	const column = 4
	if len(row) > column {
		err = json.Unmarshal([]byte(row[column].Bytes), &terms)
	}
	return terms, err
}

// recordTerm adds a visible commit to the history, if it is the first of its term.
func recordTerm(db *sqlite.Conn, terms wire.TermHistory, commit wire.CommitID) (wire.TermHistory, error) {
	if terms.CommitAt(commit.Seq) == commit {
		return terms, nil
	}
	if len(terms) == 0 {
		if err := db.Exec("alter table tabstep_store add column lineage text"); err != nil {
			return nil, err
		}
	}
	kept := terms[max(0, len(terms)+1-keptTerms):]
	terms = slices.Concat(kept, wire.TermHistory{commit})
	text, _ := json.Marshal(terms)
	return terms, db.Run("update tabstep_store set lineage = ?", table.TextValue(string(text)))
}

package store

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wire"
)

// keptLedgers is how many ledgers the file keeps: those that wrote last. A tab
// needs its own only from a commit until it has the reply.
const keptLedgers = 512

// A ledger makes the requests in one lane of a tab take effect in order and once (W4).
// It is saved with each of them that changes the file. The others changed nothing,
// so it does no harm that a later term may forget them and serve them anew.
type ledger struct {
	name string
	// Last is the number of the last request that was served.
	Last uint64 `json:"last"`
	// Failures holds those that failed, until the tab says that it knows.
	Failures []failure `json:"failures,omitempty"`
	// Answered is the last number whose outcome the tab has said that it knows. The file format fixes its JSON name.
	Answered uint64 `json:"settled"`
}

type failure struct {
	Number uint64      `json:"number"`
	Error  fault.Error `json:"error"`
}

// noteAnswered forgets the outcomes up to a number, which the tab knows.
func (l *ledger) noteAnswered(number uint64) {
	l.Last = max(l.Last, number)
	l.Answered = max(l.Answered, number)
	l.Failures = slices.DeleteFunc(l.Failures, func(f failure) bool { return f.Number <= l.Answered })
}

// failureOf returns why a request that was served failed, or nil.
func (l *ledger) failureOf(number uint64) error {
	for _, f := range l.Failures {
		if f.Number == number {
			return f.Error
		}
	}
	return nil
}

func (l *ledger) save(db *sqlite.Conn) error {
	text, _ := json.Marshal(l)
	const replace = "replace into tabstep_tabs values (?, (select coalesce(max(turn), 0) + 1 from tabstep_tabs), ?)"
	if err := db.Run(replace, table.TextValue(l.name), table.TextValue(string(text))); err != nil {
		return err
	}
	const dropOldest = "delete from tabstep_tabs where (select count(*) from tabstep_tabs) > ? and turn = (select min(turn) from tabstep_tabs)"
	return db.Run(dropOldest, table.IntValue(keptLedgers))
}

// ledgers holds the ledgers that this term has used, by their names.
type ledgers map[string]*ledger

// of returns the ledger for a request's tab and lane.
func (all ledgers) of(db *sqlite.Conn, m *wire.Request) (*ledger, error) {
	name := m.Tab
	if wire.LaneOf(m.Body) == wire.SyncLane {
		name += " sync"
	}
	if l := all[name]; l != nil {
		return l, nil
	}
	l := &ledger{name: name}
	err := db.Query("select outcomes from tabstep_tabs where tab = ?", []table.Value{table.TextValue(name)}, func(row table.Row) error {
		return json.Unmarshal([]byte(row[0].Bytes), l)
	})
	if err != nil {
		return nil, err
	}
	all[name] = l
	return l, nil
}

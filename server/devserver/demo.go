package devserver

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/tabstep/tabstep/server/devserver/issues"
	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
)

const (
	maxSeedRows = 10_000_000
	maxTraffic  = 100_000
)

// EnsureDemo seeds issues, users and comments, unless there is a table named issues. A table that is
// there stays as it is, since traffic will have changed its count.
func (s *Server) EnsureDemo(rows int) error {
	if s.config.Postgres != "" {
		return unsupportedWithPostgres("--demo")
	}
	var existing []*tables.Table
	err := s.db.file.Transact(func(tx *sqlfile.Tx) (err error) {
		existing, err = tables.All(tx)
		return err
	})
	has := func(want *pg.Table) bool {
		return slices.ContainsFunc(existing, func(t *tables.Table) bool { return t.Name == want.Name })
	}
	switch {
	case err != nil:
		return err
	case has(issues.AuthoredIssues):
		// The file may have been seeded by a server that had no rules.
		return s.db.file.Transact(setDemoRules)
	case has(issues.Users) || has(issues.Comments):
		return errors.New("--demo would replace the table users or comments; choose another --db")
	}
	return s.seed("issues", rows, true)
}

// seed replaces a table with generated issues. With related, it also replaces the tables users and comments.
func (s *Server) seed(table string, rows int, related bool) error {
	name, err := parseTableName("table", table)
	switch {
	case err != nil:
		return err
	case rows < 0 || rows > maxSeedRows:
		return fmt.Errorf("the number of rows must be from 0 to %d, not %d", maxSeedRows, rows)
	case !related:
		return s.db.replaceTable(issues.Table(name), issues.Generate(rows, time.Now()))
	case name != issues.AuthoredIssues.Name:
		return fmt.Errorf("with related, table must be issues, not %s", name)
	}
	return s.db.write(func(tx *sqlfile.Tx) (err error) {
		stored := map[*pg.Table]*tables.Table{}
		for _, definition := range []*pg.Table{issues.Users, issues.AuthoredIssues, issues.Comments} {
			stored[definition], err = createEmptyTable(tx, definition)
			if err != nil {
				return err
			}
		}
		for definition, row := range issues.GenerateRelated(rows, time.Now()) {
			if err := stored[definition].Write(nil, row); err != nil {
				return err
			}
		}
		return setDemoRules(tx)
	})
}

// demoRules are what the demo's server does with uploads. Its reasons are shown to the demo's user.
var demoRules = map[*pg.Table]tables.Rules{
	issues.AuthoredIssues: {
		Defaults:      map[string]tables.Default{"number": {Kind: "serial"}, "created_at": {Kind: "now"}, "updated_at": {Kind: "now"}},
		RejectMissing: true,
		MissingReason: "This issue has been deleted.",
	},
	issues.Comments: {
		Defaults:      map[string]tables.Default{"created_at": {Kind: "now"}},
		RejectMissing: true,
		MissingReason: "This comment has been deleted.",
		References:    map[string]tables.Reference{"issue_id": {Table: "issues", Reason: "This issue has been deleted."}},
	},
}

// setDemoRules gives the demo's tables their rules. It passes over a table that a user has replaced with other columns
// or rules.
func setDemoRules(tx *sqlfile.Tx) error {
	all, err := tables.All(tx)
	if err != nil {
		return err
	}
	for _, table := range all {
		for definition, rules := range demoRules {
			if !reflect.DeepEqual(table.Table, definition) || !reflect.DeepEqual(table.Rules, tables.Rules{}) {
				continue
			}
			if err := table.SetRules(rules); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Server) seedDemo(r *http.Request) (any, error) {
	var body struct {
		Table   string
		Rows    *int
		Related bool
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Rows == nil {
		return nil, errors.New("rows is missing")
	}
	return emptyResult{}, s.seed(body.Table, *body.Rows, body.Related)
}

func (s *Server) makeTraffic(r *http.Request) (_ any, err error) {
	var body struct {
		Table   string
		Changes int
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Changes < 1 || body.Changes > maxTraffic {
		return nil, fmt.Errorf("changes must be from 1 to %d", maxTraffic)
	}
	var position pg.CommitPosition
	for i := 0; i < body.Changes && err == nil; i++ {
		position, err = s.db.commit(func(tx *sqlfile.Tx) ([]pg.Change, error) { return simulateChange(tx, body.Table, time.Now()) })
	}
	return commitResult(position, err)
}

// simulateChange makes one change to an issue, and the changes to its comments that go with it.
func simulateChange(tx *sqlfile.Tx, name string, now time.Time) ([]pg.Change, error) {
	table, err := tables.FindByText(tx, name)
	if err != nil {
		return nil, err
	}
	change, err := issues.NextChange(table.Table, table.NthNewest, now)
	if err != nil {
		return nil, err
	}
	var changes []pg.Change
	if reflect.DeepEqual(table.Table, issues.AuthoredIssues) {
		changes, err = simulateComments(tx, &change, now)
		if err != nil {
			return nil, err
		}
	}
	return append(changes, change), table.Write(change.Old, change.New)
}

// simulateComments sometimes comments on an updated issue, and deletes the comments of a deleted one.
func simulateComments(tx *sqlfile.Tx, issue *pg.Change, now time.Time) (changes []pg.Change, err error) {
	comments, err := tables.Find(tx, issues.Comments.Name)
	if errors.As(err, new(tables.NotFoundError)) {
		return nil, nil
	}
	// A user may have replaced the table with one that has other columns.
	if err != nil || !reflect.DeepEqual(comments.Table, issues.Comments) {
		return nil, err
	}
	added := issues.MaybeComment(issue, now)
	if added != nil {
		changes = append(changes, pg.Change{Table: comments.Table, New: added})
	}
	if issue.New == nil {
		for comment, err := range comments.Rows() {
			if err != nil {
				return nil, err
			}
			if issues.IsCommentOn(comment, issue.Old) {
				changes = append(changes, pg.Change{Table: comments.Table, Old: comment})
			}
		}
	}
	for _, change := range changes {
		if err := comments.Write(change.Old, change.New); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

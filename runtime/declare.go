package runtime

import (
	"encoding/json"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
	"github.com/tabstep/tabstep/runtime/internal/writes"
)

// A declarer gives the store the tab's collections: at the opening, and again for each new file.
// If local rows no longer fit their declaration, it first has the page migrate them.
type declarer struct {
	env         *env.Env
	collections collection.List
	hooks       declarerHooks
	request     wire.Declare
	// pause runs after declaring to a new file has failed.
	pause *wait.Timer
}

type declarerHooks struct {
	onDeclared func(*wire.Reply)
	// onTrouble is told of a failure that is being retried, and with nil that it has passed.
	onTrouble func(error)
	fail      func(error)
}

func newDeclarer(e *env.Env, collections collection.List, opening *page.Open, hooks declarerHooks) *declarer {
	request := wire.Declare{Drop: opening.Drop, Version: opening.AppVersion, Repeated: opening.Repeated, CrashedRuntimes: opening.CrashedRuntimes}
	for _, c := range collections.OfApp() {
		spec, _ := json.Marshal(c.Declaration.Spec)
		request.Specs = append(request.Specs, string(spec))
	}
	return &declarer{env: e, collections: collections, hooks: hooks, request: request}
}

// hasDeclared reports whether any store has had this page's collections.
func (d *declarer) hasDeclared() bool { return d.request.Repeated }

func (d *declarer) start() {
	d.pause.Stop()
	d.declare(0, nil)
}

func (d *declarer) declare(failures int, migrations []wire.Migration) {
	request := d.request
	request.Migrations = migrations
	d.env.Link.Call(&request, func(reply *wire.Reply, err error) {
		code := fault.From(err).Code
		isDiskTrouble := code == fault.StorageFull || code == fault.StorageFailed
		switch {
		case code == fault.StoreLost:
			// The loss itself starts the declarer again.
		case code == fault.MigrationNeeded:
			if len(migrations) > 0 {
				d.stopWriters()
			}
			d.migrate()
		case isDiskTrouble && request.Repeated:
			// The file was lost under an open database, whose app is not there to try again.
			d.hooks.onTrouble(err)
			delay := d.env.Clock.Backoff(failures+1, time.Second, 30*time.Second)
			d.pause = d.env.Clock.After(delay, func() { d.declare(failures+1, nil) })
		case err != nil:
			d.hooks.fail(err)
		default:
			if failures > 0 {
				d.hooks.onTrouble(nil)
			}
			d.env.Declared = true
			d.request.Repeated = true
			d.hooks.onDeclared(reply)
		}
	})
}

// stopWriters follows a migration that a write has overtaken, which a busy tab could do for ever.
func (d *declarer) stopWriters() {
	request := d.request
	request.StopWriters = true
	d.env.Link.Call(&request, func(*wire.Reply, error) {})
}

// migrate has the page make new rows of the local ones that no longer fit, and declares again.
func (d *declarer) migrate() {
	d.env.Link.Call(&wire.FindRowsToMigrate{Specs: d.request.Specs}, func(reply *wire.Reply, err error) {
		if err == nil {
			d.migrateEach(reply.Store, reply.RowsToMigrate, nil)
		} else if !fault.Is(err, fault.StoreLost) {
			d.hooks.fail(err)
		}
	})
}

func (d *declarer) migrateEach(storeName string, left []wire.RowsToMigrate, done []wire.Migration) {
	if len(left) == 0 {
		d.declare(0, done)
		return
	}
	question, err := migrateQuestion(left[0])
	if err != nil {
		d.hooks.fail(err)
		return
	}
	d.env.Page.Ask(question, func(answer *page.Answer) {
		migrated, err := d.parseMigratedRows(question.Collection, answer)
		if err != nil {
			d.hooks.fail(err)
			return
		}
		if storeName == d.env.Link.StoreName() {
			migration := wire.Migration{Collection: question.Collection, Seq: left[0].Seq, Rows: migrated}
			d.migrateEach(storeName, left[1:], append(done, migration))
		}
	})
}

func migrateQuestion(old wire.RowsToMigrate) (*page.Migrate, error) {
	var spec table.Spec
	if err := json.Unmarshal([]byte(old.Spec), &spec); err != nil {
		return nil, err
	}
	d, err := table.Declare(spec)
	if err != nil {
		return nil, err
	}
	var stored page.List
	err = old.Rows.Each(len(d.Columns), func(op table.Op) error {
		stored.AddRow(d, op.Shown())
		return nil
	})
	return &page.Migrate{Collection: d.Name, Columns: spec.Columns, Key: spec.Key, AppVersion: old.Version, Rows: stored.Take()}, err
}

func (d *declarer) parseMigratedRows(name string, answer *page.Answer) (migrated table.Batch, err error) {
	if err := answer.Error.Err(); err != nil {
		return nil, err
	}
	for _, edit := range answer.Edits {
		_, op, err := writes.ParseEdit(d.collections, edit)
		if err != nil {
			return nil, fault.New(fault.MigrationFailed, "a migrated row of %s does not fit (%v); the stored rows are as they were", name, err)
		}
		migrated = migrated.Append(op)
	}
	return migrated, nil
}

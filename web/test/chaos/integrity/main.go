// Command integrity checks a database file that was copied out of a browser, with its WAL beside
// it. It prints the number of rows in each collection, as JSON.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/tabstep/tabstep/internal/table"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: integrity FILE")
	}
	counts, err := check(os.Args[1])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(counts)
	}
	if err != nil {
		log.Fatalf("%s: %v", os.Args[1], err)
	}
}

func check(path string) (map[string]json.Number, error) {
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// The files stay as they came, to be looked at after a failure.
	_, err = db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	err = cmp.Or(err, db.Exec("pragma locking_mode = exclusive"), fts5.Register(db))
	if err != nil {
		return nil, err
	}
	names, err := defineCollations(db)
	if err != nil {
		return nil, err
	}
	// The second reads every page that is in use, and the first says that each read is verified.
	if err := cmp.Or(want(db, "pragma checksum_verification", "1"), want(db, "pragma integrity_check", "ok")); err != nil {
		return nil, err
	}
	counts := map[string]json.Number{}
	for _, name := range names {
		count, err := column(db, "select count(*) from "+sqlite3.QuoteIdentifier(name))
		if err != nil {
			return nil, err
		}
		counts[name] = json.Number(count[0])
	}
	return counts, nil
}

// defineCollations defines those of every stored declaration, and returns the collections' names.
func defineCollations(db *sqlite3.Conn) (names []string, err error) {
	specs, err := column(db, "select spec from tabstep_collections where name not like 'tabstep%'")
	for _, text := range specs {
		var spec table.Spec
		if err := json.Unmarshal([]byte(text), &spec); err != nil {
			return nil, err
		}
		d, invalid := table.Declare(spec)
		if invalid != nil {
			return nil, invalid
		}
		names = append(names, d.Name)
		for _, c := range d.Columns {
			order := func(a, b []byte) int { return c.Type.Compare(table.TextValue(string(a)), table.TextValue(string(b))) }
			if name := c.Type.Collation(); name != "" {
				err = errors.Join(err, db.CreateCollation(name, order))
			}
		}
	}
	return names, err
}

func want(db *sqlite3.Conn, sql, answer string) error {
	got, err := column(db, sql)
	if err == nil && !slices.Equal(got, []string{answer}) {
		err = fmt.Errorf("%s gave %q", sql, got)
	}
	return err
}

// column returns the first column of a statement's rows.
func column(db *sqlite3.Conn, sql string) (texts []string, err error) {
	stmt, _, err := db.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	for stmt.Step() {
		texts = append(texts, stmt.ColumnText(0))
	}
	return texts, stmt.Err()
}

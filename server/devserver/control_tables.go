package devserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
)

// columnList is a JSON object from names to types, which keeps its order.
type columnList []pg.Column

func (l *columnList) UnmarshalJSON(raw []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	first, _ := decoder.Token()
	if first != json.Delim('{') {
		return errors.New("columns must be an object from names to types")
	}
	for decoder.More() {
		name, _ := decoder.Token() // raw is well formed, so this is a string
		column := pg.Column{Name: fmt.Sprint(name)}
		var declaration string
		err := decoder.Decode(&declaration)
		if err == nil {
			column.Type, err = pg.ParseType(declaration)
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", column.Name, err)
		}
		*l = append(*l, column)
	}
	return nil
}

func (s *Server) createTable(r *http.Request) (any, error) {
	var body struct {
		Name    string
		Key     []string
		Columns columnList
		tables.Rules
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	name, err := parseTableName("name", body.Name)
	if err != nil {
		return nil, err
	}
	table, err := pg.NewTable(name, body.Columns, body.Key)
	if err != nil {
		return nil, err
	}
	return emptyResult{}, s.db.write(func(tx *sqlfile.Tx) error {
		created, err := createEmptyTable(tx, table)
		if err != nil {
			return err
		}
		return created.SetRules(body.Rules)
	})
}

func (s *Server) addAction(r *http.Request) (any, error) {
	var body struct{ Name string }
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Name == "" {
		return nil, errors.New("name is missing")
	}
	return emptyResult{}, s.db.file.Transact(func(tx *sqlfile.Tx) error { return tables.AddAction(tx, body.Name) })
}

type tableSummary struct {
	Name    string            `json:"name"`
	Key     []string          `json:"key"`
	Columns map[string]string `json:"columns"`
	tables.Rules
	Rows int `json:"rows"`
}

func (s *Server) listTables(*http.Request) (any, error) {
	summaries := []tableSummary{}
	err := s.db.file.Transact(func(tx *sqlfile.Tx) error {
		all, err := tables.All(tx)
		for _, table := range all {
			summary := tableSummary{Name: table.Name.String(), Columns: map[string]string{}, Rules: table.Rules}
			for _, i := range table.Key {
				summary.Key = append(summary.Key, table.Columns[i].Name)
			}
			for _, column := range table.Columns {
				summary.Columns[column.Name] = column.Type.String()
			}
			summary.Rows, err = table.Count()
			if err != nil {
				return err
			}
			summaries = append(summaries, summary)
		}
		return err
	})
	return summaries, err
}

// listRows sends a table's rows by way of a temporary file: a big table does not fit in memory, and a slow reader must
// not keep the database locked.
func (s *Server) listRows(w http.ResponseWriter, r *http.Request) {
	tempFile, err := os.CreateTemp("", "tabstep-dev-rows-")
	if err != nil {
		messageResponse(http.StatusInternalServerError, err.Error()).send(w)
		return
	}
	defer os.Remove(tempFile.Name())
	defer tempFile.Close()
	err = s.db.file.Transact(func(tx *sqlfile.Tx) error {
		table, err := tables.FindByText(tx, r.URL.Query().Get("table"))
		if err != nil {
			return err
		}
		if err := writeRows(tempFile, table); err != nil {
			return fmt.Errorf("%w: %w", sqlfile.ErrStorage, err)
		}
		return nil
	})
	if err != nil {
		errorResponse(err).send(w)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	http.ServeContent(w, r, "rows.json", time.Time{}, tempFile)
}

func writeRows(w io.Writer, table *tables.Table) error {
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	encoder := json.NewEncoder(out)
	_ = out.WriteByte('[')
	separator := ""
	for row, err := range table.Rows() {
		if err != nil {
			return err
		}
		object := make(map[string]*string, len(row))
		for i, column := range table.Columns {
			object[column.Name] = nil
			if row[i].Valid {
				object[column.Name] = &row[i].Text
			}
		}
		_, _ = out.WriteString(separator)
		_ = encoder.Encode(object)
		separator = ","
	}
	_ = out.WriteByte(']')
	return out.Flush()
}

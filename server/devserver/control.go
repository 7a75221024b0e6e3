package devserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
	"github.com/tabstep/tabstep/server/devserver/tables"
)

const maxBodyBytes = 128 << 20

// control is a route that answers with a JSON value or an error.
type control func(*http.Request) (any, error)

// done is the answer of a route that has nothing to report.
type done struct{}

func (c control) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	result, err := c(r)
	if err != nil {
		errorResponse(err).send(w)
		return
	}
	jsonResponse(http.StatusOK, result).send(w)
}

func (s *Server) controlRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, route := range map[string]control{
		"POST /dev/expire":     s.expire,
		"POST /dev/faults":     s.addFault,
		"DELETE /dev/faults":   clearing(s.faults.clear),
		"GET /dev/requests":    s.listRequests,
		"DELETE /dev/requests": clearing(s.requests.clear),
		"GET /dev/writes":      s.listUploads,
		"DELETE /dev/writes":   s.forgetUploads,
	} {
		mux.Handle(pattern, route)
	}
	for pattern, route := range map[string]http.Handler{
		"POST /dev/tables":       control(s.createTable),
		"GET /dev/tables":        control(s.listTables),
		"GET /dev/rows":          http.HandlerFunc(s.listRows),
		"POST /dev/changes":      control(s.applyChanges),
		"POST /dev/demo/seed":    control(s.seedDemo),
		"POST /dev/demo/traffic": control(s.makeTraffic),
	} {
		if s.config.Postgres != "" {
			route = control(func(*http.Request) (any, error) { return nil, needsEmbedded(pattern) })
		}
		mux.Handle(pattern, route)
	}
	return forLoopbackPages(mux)
}

// decodeBody refuses unknown fields, since a misspelt one would quietly change a test's meaning.
func decodeBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("cannot read the JSON body: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("cannot read the JSON body: there is more after its end")
	}
	return nil
}

func tableName(field, text string) (pg.Name, error) {
	name, err := pg.ParseName(text)
	if err != nil {
		return name, fmt.Errorf("%s: %w", field, err)
	}
	return name, nil
}

// uploads takes a table's place for the faults on uploads. No real name lacks a schema.
var uploads = pg.Name{Table: "uploads"}

// tableSelector picks the table named by ?table=, the uploads for ?uploads=true, or else everything.
type tableSelector func(pg.Name) bool

func selectTables(r *http.Request) (tableSelector, error) {
	query := r.URL.Query()
	if query.Has("uploads") {
		if query.Has("table") || query.Get("uploads") != "true" {
			return nil, errors.New("give either table or uploads=true")
		}
		return func(name pg.Name) bool { return name == uploads }, nil
	}
	if !query.Has("table") {
		return func(pg.Name) bool { return true }, nil
	}
	name, err := tableName("table", query.Get("table"))
	return func(other pg.Name) bool { return other == name }, err
}

func clearing(forget func(tableSelector)) control {
	return func(r *http.Request) (any, error) {
		selected, err := selectTables(r)
		if err == nil {
			forget(selected)
		}
		return done{}, err
	}
}

func (s *Server) listRequests(r *http.Request) (any, error) {
	selected, err := selectTables(r)
	if err != nil {
		return nil, err
	}
	return s.requests.list(selected), nil
}

func (s *Server) addFault(r *http.Request) (_ any, err error) {
	f := &fault{Times: 1}
	if err := decodeBody(r, f); err != nil {
		return nil, err
	}
	if f.Uploads {
		f.table = uploads
	} else if f.table, err = tableName("table", f.Table); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	s.faults.add(f)
	return done{}, nil
}

// receipt spells a commit as the log does: txid a number, and lsn a string.
func receipt(at pg.Position, err error) (any, error) {
	return map[string]any{"txid": uint32(at.TxID), "lsn": strconv.FormatInt(at.LSN, 10)}, err
}

func (s *Server) applyChanges(r *http.Request) (any, error) {
	var body struct{ Changes []tables.Edit }
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Changes == nil {
		return nil, errors.New("changes is missing")
	}
	return receipt(s.db.commit(func(tx *sqlfile.Tx) ([]pg.Change, error) { return tables.Apply(tx, body.Changes) }))
}

func (s *Server) expire(r *http.Request) (any, error) {
	var body struct {
		Table   string
		Changes []tables.Edit
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	name, err := tableName("table", body.Table)
	if err != nil {
		return nil, err
	}
	return s.backend.expire(r.Context(), name, body.Changes)
}

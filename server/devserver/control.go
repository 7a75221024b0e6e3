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

// jsonHandler is a route that answers with a JSON value or an error.
type jsonHandler func(*http.Request) (any, error)

// emptyResult is the result of a route that has nothing to report.
type emptyResult struct{}

func (h jsonHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	result, err := h(r)
	if err != nil {
		errorResponse(err).send(w)
		return
	}
	jsonResponse(http.StatusOK, result).send(w)
}

// controlRoutes serves the routes under /dev/, with which tests and developers change data and inject faults.
func (s *Server) controlRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, route := range map[string]jsonHandler{
		"POST /dev/expire":     s.expire,
		"POST /dev/faults":     s.addFault,
		"DELETE /dev/faults":   clearHandler(s.faults.clear),
		"GET /dev/requests":    s.listRequests,
		"DELETE /dev/requests": clearHandler(s.requests.clear),
		"GET /dev/writes":      s.listUploads,
		"DELETE /dev/writes":   s.clearUploads,
	} {
		mux.Handle(pattern, route)
	}
	// These routes need the tables to be in the SQLite file.
	for pattern, route := range map[string]http.Handler{
		"POST /dev/tables":       jsonHandler(s.createTable),
		"GET /dev/tables":        jsonHandler(s.listTables),
		"POST /dev/actions":      jsonHandler(s.addAction),
		"GET /dev/rows":          http.HandlerFunc(s.listRows),
		"POST /dev/changes":      jsonHandler(s.applyChanges),
		"POST /dev/demo/seed":    jsonHandler(s.seedDemo),
		"POST /dev/demo/traffic": jsonHandler(s.makeTraffic),
	} {
		if s.config.Postgres != "" {
			route = jsonHandler(func(*http.Request) (any, error) { return nil, unsupportedWithPostgres(pattern) })
		}
		mux.Handle(pattern, route)
	}
	return loopbackOnlyWithCORS(mux)
}

// decodeBody reads a JSON body. It refuses unknown fields, since a misspelt one would quietly change a test's meaning.
func decodeBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("cannot read the JSON body: %w", err)
	}
	_, err := decoder.Token()
	if !errors.Is(err, io.EOF) {
		return errors.New("cannot read the JSON body: there is more after its end")
	}
	return nil
}

func parseTableName(field, text string) (pg.Name, error) {
	name, err := pg.ParseName(text)
	if err != nil {
		return name, fmt.Errorf("%s: %w", field, err)
	}
	return name, nil
}

// uploadsPseudoTable stands in for a table's name in the faults and records of uploads. It equals no real name, since
// every real name has a schema.
var uploadsPseudoTable = pg.Name{Table: "uploads"}

// tableSelector picks the table named by ?table=, the uploads for ?uploads=true, or else everything.
type tableSelector func(pg.Name) bool

func selectTables(r *http.Request) (tableSelector, error) {
	query := r.URL.Query()
	if query.Has("uploads") {
		if query.Has("table") || query.Get("uploads") != "true" {
			return nil, errors.New("give either table or uploads=true")
		}
		return func(name pg.Name) bool { return name == uploadsPseudoTable }, nil
	}
	if !query.Has("table") {
		return func(pg.Name) bool { return true }, nil
	}
	name, err := parseTableName("table", query.Get("table"))
	return func(other pg.Name) bool { return other == name }, err
}

// clearHandler returns a route that calls clearSelected with the tables that its request selects.
func clearHandler(clearSelected func(tableSelector)) jsonHandler {
	return func(r *http.Request) (any, error) {
		selected, err := selectTables(r)
		if err == nil {
			clearSelected(selected)
		}
		return emptyResult{}, err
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
	var body struct {
		fault
		// Times hides the fault's own field, to tell a zero from an absent value.
		Times *int `json:"times"`
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	f := &body.fault
	f.Times = f.defaultTimes()
	if body.Times != nil {
		f.Times = *body.Times
	}
	if f.Uploads {
		f.table = uploadsPseudoTable
	} else {
		f.table, err = parseTableName("table", f.Table)
		if err != nil {
			return nil, err
		}
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	s.faults.add(f)
	return emptyResult{}, nil
}

// commitResult formats a commit as the shape log does: txid as a number, and lsn as a string.
func commitResult(position pg.CommitPosition, err error) (any, error) {
	return map[string]any{"txid": uint32(position.TxID), "lsn": strconv.FormatInt(position.LSN, 10)}, err
}

func (s *Server) applyChanges(r *http.Request) (any, error) {
	var body struct{ Changes []tables.Edit }
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	if body.Changes == nil {
		return nil, errors.New("changes is missing")
	}
	return commitResult(s.db.commit(func(tx *sqlfile.Tx) ([]pg.Change, error) { return tables.Apply(tx, body.Changes) }))
}

func (s *Server) expire(r *http.Request) (any, error) {
	var body struct {
		Table   string
		Changes []tables.Edit
	}
	if err := decodeBody(r, &body); err != nil {
		return nil, err
	}
	name, err := parseTableName("table", body.Table)
	if err != nil {
		return nil, err
	}
	return s.backend.expire(r.Context(), name, body.Changes)
}

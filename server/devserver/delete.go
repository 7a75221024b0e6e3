package devserver

import (
	"net/http"

	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

func (s *Server) deleteShape(w http.ResponseWriter, r *http.Request) {
	if !s.hasValidSecret(r) {
		unauthorized().send(w)
		return
	}
	resp := messageResponse(http.StatusNotFound, "Shape not found")
	find, err := s.logFinder(r)
	if err == nil {
		err = s.db.write(func(tx *sqlfile.Tx) error {
			log, err := find(tx)
			if err != nil || log == nil {
				return err
			}
			if handle := r.URL.Query().Get("handle"); handle != "" && handle != log.Handle {
				return invalidParam("handle", "does not match the shape's definition")
			}
			resp = uncachedResponse(http.StatusAccepted, nil)
			return log.Delete()
		})
	}
	if err != nil {
		resp = errorResponse(err)
	}
	resp.send(w)
}

// logFinder returns a function that finds the log that a request names, by handle or by definition.
func (s *Server) logFinder(r *http.Request) (func(*sqlfile.Tx) (*shapes.Log, error), error) {
	query := r.URL.Query()
	if handle := query.Get("handle"); handle != "" && !query.Has("table") {
		return func(tx *sqlfile.Tx) (*shapes.Log, error) { return shapes.FindLogByHandle(tx, handle) }, nil
	}
	name, definition, err := parseDefinition(query)
	if err != nil {
		return nil, err
	}
	shape, err := s.backend.compile(r.Context(), name, definition)
	return shape.FindLog, err
}

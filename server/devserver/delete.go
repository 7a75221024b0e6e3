package devserver

import (
	"net/http"

	"github.com/tabstep/tabstep/server/devserver/shapes"
	"github.com/tabstep/tabstep/server/devserver/sqlfile"
)

func (s *Server) deleteShape(w http.ResponseWriter, r *http.Request) {
	if !s.knowsSecret(r) {
		unauthorized().send(w)
		return
	}
	answer := messageResponse(http.StatusNotFound, "Shape not found")
	find, err := s.logToDelete(r)
	if err == nil {
		err = s.db.write(func(tx *sqlfile.Tx) error {
			log, err := find(tx)
			if err != nil || log == nil {
				return err
			}
			if handle := r.URL.Query().Get("handle"); handle != "" && handle != log.Handle {
				return invalid("handle", "does not match the shape's definition")
			}
			answer = uncached(http.StatusAccepted, nil)
			return log.Delete()
		})
	}
	if err != nil {
		answer = errorResponse(err)
	}
	answer.send(w)
}

// logToDelete returns the way to find the log that a request names.
func (s *Server) logToDelete(r *http.Request) (func(*sqlfile.Tx) (*shapes.Log, error), error) {
	query := r.URL.Query()
	if handle := query.Get("handle"); handle != "" && !query.Has("table") {
		return func(tx *sqlfile.Tx) (*shapes.Log, error) { return shapes.FindHandle(tx, handle) }, nil
	}
	name, definition, err := parseDefinition(query)
	if err != nil {
		return nil, err
	}
	shape, err := s.backend.compile(r.Context(), name, definition)
	return shape.Find, err
}

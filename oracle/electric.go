package oracle

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/wire"
)

// This file serves the model's log as Electric would, to the real Electric source.
// A deploy's handle is its number, and a change's offset is its version and its
// place in that transaction.

const (
	snapshotChunk = 10
	upToDate      = `{"headers":{"control":"up-to-date"}}`
	schema        = `{"id":{"type":"int4","pk_index":0},"group":{"type":"int4"},"rank":{"type":"int4"},"v":{"type":"int4"}}`
)

func (w *World) electricSettings(collection string) *wire.Electric {
	if !w.electric {
		return nil
	}
	return &wire.Electric{URL: "sim:shape", Params: map[string]string{"table": collection}}
}

func (s *server) versionOfCursor(cursor string) int {
	var at struct{ Handle, Offset string }
	must(json.Unmarshal([]byte(cursor), &at))
	lsn, _, _ := strings.Cut(at.Offset, "_")
	return max(number(lsn), s.deploys[number(at.Handle)])
}

// An entry is a message in a shape's log.
type entry struct {
	offset, message string
	last            bool
}

func (c change) message(headers string) string {
	var values []string
	for _, column := range c.sent() {
		values = append(values, fmt.Sprintf(`"%s":"%d"`, column, c.row.value(column)))
	}
	operation := strings.Replace(c.verb, "upsert", "insert", 1)
	return fmt.Sprintf(`{"value":{%s},"headers":{"operation":"%s"%s}}`, strings.Join(values, ","), operation, headers)
}

// after returns the present log's changes after an offset.
func (s *server) after(offset string) (entries []entry) {
	lsn, position, _ := strings.Cut(offset, "_")
	for version := max(number(lsn), s.deploys[s.deploy()]+1); version <= s.head(); version++ {
		for i, c := range s.log[version] {
			if version == number(lsn) && i <= number(position) {
				continue
			}
			last := i == len(s.log[version])-1
			// Electric can leave the mark off a transaction's last change.
			headers := fmt.Sprintf(`,"lsn":"%d","op_position":%d,"last":%v`, version, i, last && version%3 != 0)
			entries = append(entries, entry{fmt.Sprint(version, "_", i), c.message(headers), last})
		}
	}
	return entries
}

// respond answers a request with so many transactions, or with "part" of one. It
// returns false for a long poll that has nothing to bring.
func (s *server) respond(params url.Values, amount string) (electric.Response, bool) {
	handle, offset := fmt.Sprint(s.deploy()), params.Get("offset")
	if offset != "-1" && params.Get("handle") != handle {
		return electric.Response{Status: 409, Header: map[string]string{"electric-handle": handle}}, true
	}
	var messages []string
	snapshot := slices.Collect(slices.Chunk(s.states[s.deploys[s.deploy()]].list(), snapshotChunk))
	chunk := 0
	if rest, ok := strings.CutPrefix(offset, "0_"); ok && rest != "inf" {
		chunk = number(rest) + 1
	}
	if offset == "-1" || chunk > 0 && chunk < len(snapshot) {
		for _, c := range upserts(slices.Concat(snapshot[chunk:min(chunk+1, len(snapshot))]...)) {
			messages = append(messages, c.message(""))
		}
		return shapeResponse(handle, fmt.Sprint("0_", chunk), messages), true
	}
	if chunk > 0 {
		offset = "0_inf"
	}
	entries := s.after(offset)
	if len(entries) == 0 && params.Get("live") == "true" {
		return electric.Response{}, false
	}
	// A cache may end a response with an up-to-date that was true once.
	cached, transactions := amount == "cached" && !params.Has("cache-buster"), 0
	for len(entries) > 0 {
		e := entries[0]
		entries, offset, messages = entries[1:], e.offset, append(messages, e.message)
		if e.last {
			transactions++
		}
		if amount == "part" && len(messages) == 14 || amount == "part" && len(entries) == 1 || amount == fmt.Sprint(transactions) || cached && e.last {
			break
		}
	}
	if len(entries) == 0 || cached {
		messages = append(messages, upToDate)
	}
	return shapeResponse(handle, offset, messages), true
}

func shapeResponse(handle, offset string, messages []string) electric.Response {
	header := map[string]string{"electric-handle": handle, "electric-offset": offset, "electric-schema": schema}
	return electric.Response{Status: 200, Header: header, Body: "[" + strings.Join(messages, ",") + "]"}
}

// failures are the responses that a script can give in place of the server's.
var failures = map[string]func(*electric.Response){
	"offline":  func(r *electric.Response) { *r = electric.Response{Failure: "offline"} },
	"cut":      func(r *electric.Response) { r.Body = r.Body[:len(r.Body)/2] },
	"busy":     func(r *electric.Response) { r.Status = 503 },
	"refused":  func(r *electric.Response) { r.Status = 400 },
	"expired":  func(r *electric.Response) { r.Status = 401 },
	"unfit":    func(r *electric.Response) { r.Status, r.Header["electric-schema"] = 200, "{}" },
	"past-end": func(r *electric.Response) { r.Status, r.Body = 400, "out of bounds for this shape" },
}

// respond answers the tab's request for a collection, and reports whether it did.
func (t *tab) respond(collection, amount string) bool {
	for i, f := range t.fetches {
		params, err := url.ParseQuery(f.URL[strings.Index(f.URL, "?")+1:])
		must(err)
		if params.Get("table") != collection || t.frozen {
			continue
		}
		server := t.w.servers[collection]
		response, ok := server.respond(params, amount)
		if fail := failures[amount]; fail != nil {
			if !ok || response.Status != 200 {
				response = shapeResponse(params.Get("handle"), params.Get("offset"), []string{upToDate})
			}
			fail(&response)
		} else if !ok {
			return false
		}
		t.w.logf("    %s fetched %s: %+v", t.name, f.URL, response)
		t.fetches = slices.Delete(t.fetches, i, i+1)
		t.step(func() {
			t.watch.peersOnly = false
			t.runtime.Fetched(f.ID, response)
		})
		return true
	}
	return false
}

func (t *tab) respondToSubset(string, []string) bool { return false }

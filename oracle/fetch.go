package oracle

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/runtime"
)

// A fetch is a request of the real Electric source.
type fetch struct {
	id     uint64
	params url.Values
	// response is set if the server has answered, and the answer is slow to arrive.
	response *source.Response
}

func newFetch(f runtime.Fetch) *fetch {
	_, text, _ := strings.Cut(f.URL, "?")
	params, err := url.ParseQuery(text)
	must(err)
	return &fetch{id: f.ID, params: params}
}

// asksForKeys reports whether the request names a list of rows, as a probe does.
func (f *fetch) asksForKeys() bool {
	return strings.HasPrefix(f.params.Get("subset__where"), `"id" = ANY`)
}

// judgeFetches requires that a tab is at one place in each log. A whole log may also be asked for its next chunk.
func (t *tab) judgeFetches() {
	open := map[[2]string]int{}
	for _, f := range t.fetches {
		if f.params.Has("subset__where") {
			continue
		}
		log := [2]string{shapeOfParams(f.params), f.params.Get("log")}
		most := 2
		if f.params.Has("log") {
			most = 1
		}
		open[log]++
		insist(open[log] <= most, "D3", "%s follows the log %v twice", t.name, log)
	}
}

// failures are the responses that a script can give in place of the server's.
var failures = map[string]func(*source.Response){
	"offline":   func(r *source.Response) { *r = source.Response{Failure: "offline"} },
	"cut":       func(r *source.Response) { r.Body = r.Body[:len(r.Body)/2] },
	"busy":      func(r *source.Response) { r.Status = 503 },
	"throttled": func(r *source.Response) { r.Status, r.Header["retry-after"] = 429, "20" },
	"refused":   func(r *source.Response) { r.Status = 400 },
	"expired":   func(r *source.Response) { r.Status = 401 },
	"unfit":     func(r *source.Response) { r.Status, r.Header["electric-schema"] = 200, "{}" },
	"past-end":  func(r *source.Response) { r.Status, r.Body = 400, "out of bounds for this shape" },
}

// respond answers one of the tab's requests for a collection's log, or else for a
// subset, and reports whether it did. Answered "slowly", the response is made now and
// arrives at the next call. Requests are tried oldest first, or "newest" first, and "of 1" picks a partition.
func (t *tab) respond(collection string, subset bool, how ...string) bool {
	candidates := slices.Clone(t.fetches)
	if slices.Contains(how, "newest") {
		slices.Reverse(candidates)
	}
	shapes := step{t.w, how, collection}.shapes()
	for _, f := range candidates {
		shape := shapeOfParams(f.params)
		if t.frozen || !slices.Contains(shapes, shape) || f.params.Has("subset__where") != subset {
			continue
		}
		if f.response == nil && !f.answer(t.w.servers[shape], how[0]) {
			continue
		}
		if !slices.Contains(how, "slowly") {
			t.arrive(f)
		}
		return true
	}
	return false
}

func (f *fetch) answer(s *server, amount string) bool {
	if amount == "crowded" {
		// Only a live request can be left without a connection.
		if f.params.Has("live") {
			f.response = &source.Response{NoConnection: true}
		}
		return f.response != nil
	}
	response, ok := s.respond(f.params, amount)
	if fail := failures[amount]; fail != nil {
		if !ok || response.Status != 200 {
			response, ok = shapeResponse(f.params.Get("handle"), f.params.Get("offset"), []string{upToDate}), true
		}
		fail(&response)
	}
	if ok {
		f.response = &response
	}
	return ok
}

// arrive gives the runtime a response's headers, and then the whole of it.
func (t *tab) arrive(f *fetch) {
	t.w.logf("    %s fetched %v: %+v", t.name, f.params, *f.response)
	t.fetches = slices.DeleteFunc(t.fetches, func(other *fetch) bool { return other == f })
	if server := t.w.servers[shapeOfParams(f.params)]; f.params.Has("subset__where") && f.response.Status == 200 {
		t.w.reach(map[bool]string{true: "a subset is up to date", false: "a subset is behind the server"}[f.response.Header["electric-offset"] == server.lastOffset()])
	}
	if shape := shapeOfParams(f.params); !f.params.Has("subset__where") {
		t.w.wasForbidden[shape] = t.w.wasForbidden[shape] || f.response.Status == 403
		t.w.wasRefused[shape] = t.w.wasRefused[shape] || f.response.Status == 403 || f.response.Status == 400
	}
	if f.response.Status == 403 && f.asksForKeys() {
		t.w.noteRefusedProbe(collectionOf(shapeOfParams(f.params)))
	}
	if f.response.Status == 403 && t.w.evictsIfForbidden {
		t.w.reach("a shape is forbidden")
	}
	if f.response.NoConnection {
		t.w.reach("a shape finds no connection")
	}
	if f.response.Status != 0 {
		t.hearHeaders(f)
	}
	t.fetched(f, *f.response)
}

func (t *tab) hearHeaders(f *fetch) {
	t.fetched(f, source.Response{Partial: true, Status: f.response.Status, Header: f.response.Header})
}

func (t *tab) fetched(f *fetch, response source.Response) {
	t.hearResponse(func() { t.runtime.Fetched(f.id, response) })
}

// hearResponse gives the runtime an event that moves a source on.
func (t *tab) hearResponse(event func()) {
	t.step(func() {
		t.watch.responseOnly = t.watch.peersOnly && !t.w.together
		t.watch.peersOnly = false
		event()
	})
}

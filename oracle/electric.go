package oracle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/electric"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/source"
)

// This file serves the model's log as Electric would, to the real Electric source.
// A deploy's handle is its number, and a change's offset is its version and its
// place in that transaction.

const (
	snapshotChunk = 10
	upToDate      = `{"headers":{"control":"up-to-date"}}`
	schema        = `{"id":{"type":"int4","pk_index":0},"group":{"type":"int4"},"rank":{"type":"int4"},"v":{"type":"int4"}}`
)

func (w *World) sourceOf(collection string) *page.Source {
	if !w.electric {
		return nil
	}
	settings, err := json.Marshal(electric.Settings{
		URL: "sim:shape", Params: map[string]string{"table": collection}, Mode: electric.Mode(w.mode),
		EvictIfForbidden: w.evictsIfForbidden && w.canEvict(collection),
	})
	must(err)
	return &page.Source{Kind: "electric", Settings: settings}
}

func (s *server) versionOfCursor(cursor string) int {
	var at struct{ Handle, Offset string }
	must(json.Unmarshal([]byte(cursor), &at))
	lsn, _, _ := strings.Cut(at.Offset, "_")
	return max(number(lsn), s.deploys[number(at.Handle)])
}

func (s *server) snapshotAt(version int) string {
	unseen := *s.nextTxid
	if version < s.head() {
		unseen = s.txids[version+1]
	}
	return fmt.Sprintf(`"xmin":"%[1]d","xmax":"%[1]d","xip_list":[]`, unseen)
}

func (s *server) lastOffset() string {
	last := s.lastChange(s.head())
	if last <= s.deploys[s.deploy()] {
		return "0_inf"
	}
	return fmt.Sprint(last, "_", len(s.messages(last, false))-1)
}

// An entry is a message in a shape's log.
type entry struct {
	offset, message string
	last            bool
}

// message writes a change as an insert, an update or a delete.
func (c change) message(headers string, wholeRow bool) string {
	return c.messageAs(strings.Replace(c.verb, "upsert", "insert", 1), headers, wholeRow)
}

func (c change) messageAs(operation, headers string, wholeRow bool) string {
	var values []string
	sent := c.sent()
	if wholeRow {
		sent = columns
	}
	for _, column := range sent {
		values = append(values, fmt.Sprintf(`"%s":"%d"`, column, c.row.value(column)))
	}
	return fmt.Sprintf(`{"value":{%s},"headers":{"operation":"%s"%s}}`, strings.Join(values, ","), operation, headers)
}

// after returns the present log's changes after an offset.
func (s *server) after(offset string, wholeRows bool) (entries []entry) {
	lsn, position, _ := strings.Cut(offset, "_")
	for version := max(number(lsn), s.deploys[s.deploy()]+1); version <= s.head(); version++ {
		messages := s.messages(version, wholeRows)
		for i, message := range messages {
			if version != number(lsn) || i > number(position) {
				entries = append(entries, entry{fmt.Sprint(version, "_", i), message, i == len(messages)-1})
			}
		}
	}
	return entries
}

// messages returns what the log has for the transaction that made a version.
func (s *server) messages(version int, wholeRows bool) []string {
	messages, isMove := s.moveMessages(version)
	if isMove {
		return messages
	}
	changes := s.logged(version)
	exists := map[int]bool{}
	for id := range s.states[version-1] {
		exists[id] = true
	}
	for i, c := range changes {
		// Electric can leave the mark off a transaction's last change.
		last := i == len(changes)-1 && version%3 != 0
		headers := fmt.Sprintf(`,"lsn":"%d","txids":[%d],"op_position":%d,"last":%v`, version, uint32(s.txids[version]), i, last)
		if s.shifts[version] {
			headers += keyChangeHeaders[c.verb]
		}
		headers += s.membership.headers(c.row, version)
		if c.verb == "upsert" && exists[c.row.ID] && !s.shifts[version] {
			messages = append(messages, c.messageAs("update", headers, wholeRows))
		} else {
			messages = append(messages, c.message(headers, wholeRows))
		}
		exists[c.row.ID] = c.verb != "delete"
	}
	return messages
}

// respond answers a request with so many transactions, or with "part" of one. It
// returns false for a long poll that has nothing to bring.
func (s *server) respond(params url.Values, amount string) (source.Response, bool) {
	handle, offset := fmt.Sprint(s.deploy()), params.Get("offset")
	if s.isForbidden {
		return source.Response{Status: 403}, true
	}
	if offset == "now" {
		return shapeResponse(handle, s.lastOffset(), []string{upToDate}), true
	}
	if offset != "-1" && params.Get("handle") != handle {
		return source.Response{Status: 409, Header: map[string]string{"electric-handle": handle}}, true
	}
	if params.Has("subset__where") {
		response := shapeResponse(handle, s.lastOffset(), nil)
		if s.noSubsets {
			// One proxy refuses them, and another drops the parameters that it does not know.
			response.Status = []int{400, 403, 200}[s.head()%3]
			return response, true
		}
		response.Body = s.subset(params, s.head())
		if amount == "lagging" {
			// Postgres can stream a commit an instant before its snapshots see it.
			response.Body = s.subset(params, s.head()-1)
		}
		return response, true
	}
	var messages []string
	snapshot := slices.Collect(slices.Chunk(s.states[s.deploys[s.deploy()]].list(), snapshotChunk))
	chunk := 0
	if rest, ok := strings.CutPrefix(offset, "0_"); ok && rest != "inf" {
		chunk = number(rest) + 1
	}
	if offset == "-1" || chunk > 0 && chunk < len(snapshot) {
		for _, c := range upserts(slices.Concat(snapshot[chunk:min(chunk+1, len(snapshot))]...)) {
			messages = append(messages, c.message(s.membership.headers(c.row, s.deploys[s.deploy()]), true))
		}
		if chunk >= len(snapshot)-1 {
			messages = append(messages, `{"headers":{"control":"snapshot-end",`+s.snapshotAt(s.deploys[s.deploy()])+`}}`)
		}
		return shapeResponse(handle, fmt.Sprint("0_", chunk), messages), true
	}
	if chunk > 0 {
		offset = "0_inf"
	}
	entries := s.after(offset, params.Get("replica") == "full")
	if len(entries) == 0 && params.Get("live") == "true" {
		// A poll that times out names the database's position.
		return shapeResponse(handle, offset, []string{upToDateAt(s.head())}), amount == "timeout"
	}
	isEarly := amount == "early" && isNudge(params) && len(entries) > 0
	if isEarly {
		s.announcedEarly = s.head()
	}
	if s.cdn != nil && (len(entries) == 0 || isEarly) {
		return s.answerIdle(params, offset, amount), true
	}
	// A cache may end a response with an up-to-date that was true once.
	cached, transactions := amount == "cached" && !params.Has("cache-buster") && !params.Has("live"), 0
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
		lsn, _, _ := strings.Cut(offset, "_")
		position := number(lsn)
		// Only a response that is not live names the whole database's position.
		if s.sharesVersions() && !cached && !params.Has("live") {
			position = s.head()
		}
		messages = append(messages, upToDateAt(position))
	}
	return shapeResponse(handle, offset, messages), true
}

func shapeResponse(handle, offset string, messages []string) source.Response {
	header := map[string]string{"electric-handle": handle, "electric-offset": offset, "electric-schema": schema}
	if len(messages) > 0 && strings.Contains(messages[len(messages)-1], "up-to-date") {
		header["electric-up-to-date"] = ""
	}
	return source.Response{Status: 200, Header: header, Body: "[" + strings.Join(messages, ",") + "]"}
}

// subset answers a subset from one of the server's states, which may be ahead of any log.
func (s *server) subset(params url.Values, version int) string {
	var values map[string]string
	must(json.Unmarshal([]byte(cmp.Or(params.Get("subset__params"), "{}")), &values))
	words := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ", `"`, "").Replace(params.Get("subset__where")))
	spec := query.Spec{Where: new(parseWhere(&words, values))}
	if params.Has("subset__limit") {
		spec.Limit = new(number(params.Get("subset__limit")))
		for term := range strings.SplitSeq(params.Get("subset__order_by"), ", ") {
			spec.OrderBy = append(spec.OrderBy, query.TermSpec{Column: strings.Split(term, `"`)[1], Descending: strings.HasSuffix(term, "DESC")})
		}
	}
	var messages []string
	for _, c := range upserts(runSubset(spec, s.states[version])) {
		messages = append(messages, c.message(s.membership.headers(c.row, version), true))
	}
	return fmt.Sprintf(`{"data":[%s],"metadata":{%s,"database_lsn":"%d"}}`, strings.Join(messages, ","), s.snapshotAt(version), s.head())
}

// parseWhere reads the little SQL that the model's questions come to.
func parseWhere(words *[]string, values map[string]string) query.FilterSpec {
	next := func() (word string) {
		word, *words = (*words)[0], (*words)[1:]
		return word
	}
	first := next()
	insist(!strings.HasSuffix(first, "::text"), "D7", "a subset compares %s, and would miss a row whose text is not the server's", first)
	if first != "(" {
		op, value := map[string]query.Operator{"=": "eq", "<": "lt", ">": "gt", "<=": "lte", ">=": "gte"}[next()], next()
		if first == "true" {
			return query.FilterSpec{Op: "and"}
		}
		if value == "ANY" {
			keys := query.FilterSpec{Op: "or"}
			for key := range strings.SplitSeq(values[(*words)[1][1:]], ",") {
				keys.Args = append(keys.Args, query.FilterSpec{Op: "eq", Column: first, Values: []json.RawMessage{[]byte(strings.Trim(key, `{"}`))}})
			}
			*words = (*words)[3:]
			return keys
		}
		return query.FilterSpec{Op: op, Column: first, Values: []json.RawMessage{[]byte(values[value[1:]])}}
	}
	group := query.FilterSpec{Args: []query.FilterSpec{parseWhere(words, values)}}
	for word := next(); word != ")"; word = next() {
		group.Op, group.Args = query.Operator(strings.ToLower(word)), append(group.Args, parseWhere(words, values))
	}
	return group
}

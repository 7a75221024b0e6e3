package oracle

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tabstep/tabstep/internal/source"
)

// In a world that is "atomic", items and notes are one group. Their servers then have the same
// versions, which are the database's lsns: a transaction that leaves one alone gives it a version with no changes.

// groupOf returns the names that a collection's declaration has as its group.
func (w *World) groupOf(collection string) []string {
	if !w.atomic || !slices.Contains(collections, collection) {
		return nil
	}
	return collections
}

// alignServers follows a transaction.
func (w *World) alignServers(txid uint64) {
	newest := max(w.servers["items"].head(), w.servers["notes"].head())
	for _, s := range w.servers {
		if w.atomic && s.head() < newest {
			s.states, s.log, s.txids = append(s.states, s.states[s.head()]), append(s.log, nil), append(s.txids, txid)
		}
	}
}

// lastChange returns the last version, up to the given one, that has changes.
func (s *server) lastChange(version int) int {
	for version > 0 && s.sharesVersions() && len(s.messages(version, false)) == 0 {
		version--
	}
	return version
}

// sharesVersions reports whether other shapes' transactions give the server versions with no changes.
func (s *server) sharesVersions() bool { return s.cdn != nil || s.isPartition }

func isNudge(params url.Values) bool { return strings.Contains(params.Get("cache-buster"), "-") }

func upToDateAt(lsn int) string {
	return fmt.Sprintf(`{"headers":{"control":"up-to-date","global_last_seen_lsn":"%d"}}`, lsn)
}

// answerIdle answers a request that is not live and that finds no change, or that is answered "early" as if it did not.
// A nudge that is answered "late" comes before the database's position has moved. A CDN keeps every such answer for ever.
func (s *server) answerIdle(params url.Values, offset, how string) source.Response {
	address := params.Encode()
	if cached, isCached := s.cdn[address]; isCached {
		s.reach("a CDN repeats an up-to-date")
		cached.Header = maps.Clone(cached.Header)
		return cached
	}
	lsn := s.head()
	if how == "late" && isNudge(params) {
		s.reach("a nudge is behind")
		lsn = min(s.lastChange(lsn), max(0, lsn-1))
	}
	response := shapeResponse(fmt.Sprint(s.deploy()), offset, []string{upToDateAt(lsn)})
	s.cdn[address] = response
	response.Header = maps.Clone(response.Header)
	return response
}

// judgeGroup requires the two collections to be as they were at one version of the database (M3).
func (w *World) judgeGroup(now *view) {
	versions := map[string]int{}
	for _, name := range collections {
		if cursor := now.sound[name].Cursor; cursor != "" {
			versions[name] = w.versionAt(name, cursor)
		}
	}
	insist(len(versions) != 1, "M3", "only one collection of the group has been loaded: %v", versions)
	newest := max(versions["items"], versions["notes"])
	for name, version := range versions {
		server := w.servers[name]
		// The server has said that this shape had nothing up to there, when it had.
		wasMisled := version < server.lastChange(server.announcedEarly)
		insist(server.lastChange(newest) <= version || wasMisled, "M3", "%s is at version %d, and the group at %d", name, version, newest)
		if wasMisled && server.lastChange(newest) > version {
			w.reach("an early watermark splits a transaction")
		}
	}
}

// judgeGroupShown requires that a tab's complete queries of the two collections are of one moment (M3).
func (t *tab) judgeGroupShown() {
	counts := func(q *pageQuery, collection string) bool {
		isSound := q.result != nil && q.result.Complete && q.result.Error.Code == ""
		return q.collection == collection && isSound && !q.relimited && !q.restarted
	}
	for _, a := range t.queries {
		for _, b := range t.queries {
			if t.closed != "" || !counts(a, "items") || !counts(b, "notes") || a.result.Store != b.result.Store {
				continue
			}
			isShown := func(v view) bool {
				wantA, _ := a.answer(v.shown["items"])
				wantB, _ := b.answer(v.shown["notes"])
				return slices.Equal(a.shown, wantA) && slices.Equal(b.shown, wantB)
			}
			views := t.w.books.views[a.result.Store]
			isWhole := isShown(views[max(a.result.Seq, b.result.Seq)]) || slices.ContainsFunc(slices.Collect(maps.Values(views)), isShown)
			insist(isWhole, "M3", "%s shows %s at seq %d beside %s at seq %d", t.name, a.name, a.result.Seq, b.name, b.result.Seq)
		}
	}
}

// judgeConfirmedTogether requires a write to both collections to be taken off both in one step.
func (w *World) judgeConfirmedTogether() {
	for _, x := range w.stored("accepted", "confirmed") {
		if len(x.in("items")) == 0 || len(x.in("notes")) == 0 {
			continue
		}
		insist(x.lifted["items"] == x.lifted["notes"], "M3", "%s is confirmed in only one collection: %v", x.id, x.lifted)
		if x.lifted["items"] {
			w.reach("a write is confirmed across a group")
		}
	}
}

// groupMoves join the others in a history with an atomic group.
var groupMoves = []move{
	{weight: 16, text: "server churn {1|1|2|3|6|20} # everywhere"},
	{weight: 16, text: "deliver {A|TAB} {all|all|1|part} {||newest} in notes"},
	{weight: 12, text: "server churn {1|2} # {everywhere|}; deliver A {all|1}; deliver A {all|all|late|cached|offline} newest {||slowly} in notes"},
	{weight: 10, text: "deliver A all; deliver A all in notes; deliver A all"},
	{weight: 4, text: "server churn 20 # everywhere; server churn 20 # everywhere; deliver A {part|1|all}; deliver A {part|1} in notes; deliver A part"},
	{weight: 4, text: "deploy {|in notes}; server churn 2 # everywhere; deliver A all; deliver A {1|all} in notes"},
	{weight: 5, text: "query TAB NAME limit {3|all} in notes"},
}

// misledGroupMoves join those in a history with no writes, since a write's echo is then no proof.
var misledGroupMoves = []move{
	{weight: 2, text: "deliver A all in notes; server churn {2|20} # everywhere; deliver A all; deliver A early newest in notes; deliver A {part|1|all} in notes"},
}

// groupWritingMoves join those in a history with writes.
var groupWritingMoves = []move{
	{weight: 10, text: "write TAB insert 53 VALUE and insert notes 53 VALUE; write TAB delete 53 and delete notes 53; upload uploader FATE {||no-txid|slowly}; deliver A all; deliver A all in notes"},
}

package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// expect takes the steps that assert:
//
//	expect everywhere 1=v2 2=v1   the store, and every query of every open tab
//	expect A shows q 1=v2         one query
//	expect A commit stale         the outcome of the tab's last call of that type
//	expect A is ready             the collection's state
//	expect A views n [2,7]        a view's rows
//	expect A unsent 2             the page's count
//	expect leader A               the tab that has the file, or "none"
//	expect terms 2                how many there have been
//	expect A reads 1              how many hydrations the tab has started
//	expect A requests 1           how many requests of its source await the server
//	expect w1 accepted            a write's state
//	expect received w1 w1 w2      every upload that has reached the server
//
// A star marks a pending row, as in 1=v2*.
func expect(s step) {
	if x := s.World.write(s.args[0]); x != nil {
		insist(x.state == s.args[1], "the script", "%s is %q", x.id, x.state)
		return
	}
	if s.args[0] == "received" {
		insist(slices.Equal(s.received, s.args[1:]), "the script", "the server has received %v", s.received)
		return
	}
	if s.args[0] == "leader" {
		host := "none"
		if s.leader != nil {
			host = s.leader.host.name
		}
		insist(host == s.args[1], "the script", "the leader is %s", host)
		return
	}
	if s.args[0] == "terms" {
		insist(s.terms == number(s.args[1]), "the script", "there have been %d terms", s.terms)
		return
	}
	if s.args[0] == "everywhere" {
		expectRows("the store", s.books.last.shown[s.collection].list(), s.args[1:])
		for _, t := range s.tabs {
			for _, q := range t.queries {
				if t.closed == "" && q.collection == s.collection {
					expectRows(t.name, q.shown, s.args[1:])
				}
			}
		}
		return
	}
	t, got := s.tab(), ""
	switch s.args[1] {
	case "shows":
		expectRows(t.name, t.query(s.args[2]).shown, s.args[3:])
		return
	case "views":
		shown := t.view(s.args[2]).shown
		insist(slices.Equal(shown, s.args[3:]), "the script", "%s views %v", t.name, shown)
		return
	case "unsent":
		got = fmt.Sprint(t.unsent)
	case "reads":
		got = fmt.Sprint(t.counts["reads"])
	case "requests":
		others := func(f *fetch) bool { return f.params.Get("table") != s.collection }
		got = fmt.Sprint(len(slices.DeleteFunc(slices.Clone(t.fetches), others)))
	case "is":
		got = string(t.status[s.collection].State)
	default:
		got = t.receipts[s.args[1]]
	}
	insist(got == s.args[2], "the script", "%s %s %q", t.name, s.args[1], got)
}

func expectRows(where string, rows []row, want []string) {
	var got []string
	for _, r := range rows {
		got = append(got, fmt.Sprintf("%d=v%d%s", r.ID, r.V, map[bool]string{true: "*"}[r.Pending]))
	}
	insist(slices.Equal(got, want), "the script", "%s has [%s]", where, strings.Join(got, " "))
}

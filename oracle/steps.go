package oracle

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/source"
)

// ids is how many keys the model's rows are drawn from. It is enough for a window
// to run out of spare rows.
const ids = 48

var steps = map[string]func(step){
	"with": func(s step) {
		need(s.lives == 0, "a browser with no tabs yet")
		s.everywhere, s.electric = s.has("sources-everywhere"), s.has("electric")
		s.pieces, s.atomic = s.has("pieces"), s.has("atomic")
		s.allUpload = s.has("uploaders-everywhere")
		s.inBatches, s.serverKeys = s.has("batches"), s.has("server-keys")
		s.writing = s.has("writes") || s.allUpload
		for _, server := range s.servers {
			server.noSubsets = s.has("no-subsets")
			if s.atomic {
				server.cdn, server.reach = map[string]source.Response{}, s.reach
			}
			if count := slices.IndexFunc([]string{"one-subquery", "two-subqueries"}, s.has) + 1; count > 0 {
				server.membership = newMembership(count)
			}
		}
		s.partitioned, s.evictsIfForbidden = s.has("partitioned"), s.has("evicting-if-forbidden")
		for _, word := range s.args {
			s.keepFor += keepFors[word]
		}
		if s.partitioned {
			s.addPartitionServers()
		}
		for _, mode := range []string{"on-demand", "progressive"} {
			if s.has(mode) {
				s.mode, s.onDemand = mode, true
			}
		}
	},
	"wait": func(s step) {
		d, err := time.ParseDuration(s.args[0])
		must(err)
		s.wait(d)
	},
	"settle": func(s step) { s.settle() },
	"expect": expect,

	"server": changeServer,
	"deploy": func(s step) {
		for _, shape := range s.shapes() {
			server := s.servers[shape]
			server.deploys = append(server.deploys, server.head())
		}
	},
	"forbid": setForbidden(true),
	"allow":  setForbidden(false),

	"open": func(s step) {
		for _, name := range s.args {
			need(s.World.tab(name) == nil, "a name that is free")
			s.open(name)
		}
	},
	"close": func(s step) { s.page().send(&page.Close{Error: fault.Error{Code: fault.Closed}}) },
	"kill":  func(s step) { s.tab().kill() },
	"crash": func(s step) { s.page().crash() },
	"reload": func(s step) {
		old := s.tab()
		old.kill()
		s.open(old.name)
		for _, q := range old.queries {
			s.tab().subscribe(q.name, q.collection, q.question)
		}
		for _, v := range old.views {
			s.tab().openView(v.name, v.statement)
		}
	},
	// A page that is frozen gives its locks up, but its runtime hears of that only on waking.
	"freeze": func(s step) { s.page().resign(); s.tab().frozen = true },
	"stall":  func(s step) { s.page().frozen = true },
	"hide":   func(s step) { s.page().hide() },
	"rest":   func(s step) { s.page().rest() },
	"wake":   wake,
	"seize":  seize,
	"grant":  func(s step) { s.tab().revoked = false; s.page().setRole(s.collection, true) },
	"revoke": func(s step) { s.tab().revoked = true; s.page().setRole(s.collection, false) },

	"query": func(s step) {
		need(s.page().query(s.args[1]) == nil, "a name that is free")
		s.page().subscribe(s.args[1], s.collection, question{
			group: s.option("group", all), limit: s.option("limit", all), descending: s.has("descending"), id: s.option("id", 0),
			after: s.option("past", s.option("ahead-of", 0)), backward: s.has("ahead-of"), listed: s.wordAfter("groups"),
		})
	},
	"limit": func(s step) {
		q := s.query()
		s.page().send(&page.SetLimit{ID: q.id, Query: question{limit: amount(s.args[2])}.spec()})
	},
	"drop":   func(s step) { s.page().unsubscribe(s.query()) },
	"pin":    togglePin,
	"evict":  evict,
	"resync": func(s step) { s.page().call(&page.Resync{Collection: s.collection}, nil) },
	"await":  func(s step) { s.page().awaitTxid(s.collection) },
	"retry":  func(s step) { s.page().send(&page.Retry{}) },

	"write":   makeWrite,
	"upload":  serveUpload,
	"follow":  followListed,
	"discard": giveUp("discard"),
	"dismiss": giveUp("dismiss"),
	"view":    toggleView,

	"deliver":  deliver,
	"reserve":  func(s step) { s.source().open().reserve() },
	"baseline": func(s step) { s.source().baseline() },
	"abandon": func(s step) {
		need(s.source().batch != nil, "an open transaction")
		s.source().batch.abandon()
		s.source().batch = nil
	},
	"answer": func(s step) {
		if s.electric {
			need(s.page().respond(s.collection, true, append(s.args[1:len(s.args):len(s.args)], "all")...), "a subset to answer")
			return
		}
		need(len(s.source().subsets) > 0, "a subset to answer")
		s.source().answer(s.has("throwing"))
	},
	"throw": func(s step) {
		s.source().send(&page.Failed{Error: fault.Error{Code: fault.SourceFailed}})
	},
	"return": func(s step) {
		need(s.source().ready, "a source that has loaded")
		s.source().send(&page.Returned{})
		s.page().returned[s.collection] = true
	},
	"garble": func(s step) {
		s.source().send(&page.Upsert{RowChange: page.RowChange{Tx: s.source().open().tx, Row: page.Cells{"id": json.RawMessage(`"x"`)}}})
	},

	"pause":   func(s step) { s.net.paused = true },
	"resume":  func(s step) { s.net.paused = false },
	"shuffle": func(s step) { s.shuffle(number(s.args[0]), uint64(number(s.args[1]))) },
	"hold":    func(s step) { s.net.holds = append(s.net.holds, hold{s.args[0], s.args[1]}) },
	"release": func(s step) {
		s.net.holds = slices.DeleteFunc(s.net.holds, func(h hold) bool { return h.tab == s.args[0] && (len(s.args) == 1 || h.kind == s.args[1]) })
	},
	"pass": func(s step) {
		letters := s.letters()
		if s.has("backwards") {
			slices.Reverse(letters)
		}
		for _, l := range letters {
			s.deliver(l)
		}
	},
	"repeat": func(s step) {
		letters := s.letters()
		s.net.letters = append(s.net.letters, letters...)
		for _, l := range letters {
			s.deliver(l)
		}
	},
	"lose": func(s step) {
		s.letters()
		s.troubledAt = s.now
	},

	"store": stepStore,
	"idle":  stepIdle,
	"leader": func(s step) {
		s.leaderless = s.has("gone")
		if !s.has("back") {
			s.stopLeader()
		}
	},
	"disk": func(s step) {
		switch s.args[0] {
		case "full":
			s.disk.fill()
		case "free":
			s.disk.full = false
		case "cleared":
			s.Close()
			s.disk, s.books.last = newDisk(), view{}
		case "saved":
			s.save()
		case "restored":
			s.restore()
		case "unplugged":
			s.afterStop("power")
		default:
			s.disk.mishap, s.disk.countdown, s.disk.atFlush = s.args[0], s.option("after", 0), s.has("at-flush")
		}
	},
}

// letters takes the letters that the step names out of the mail.
func (s step) letters() []letter {
	s.page()
	taken := s.takeAll(hold{s.args[0], s.args[1]})
	need(len(taken) > 0, "such a message on its way")
	switch last := len(taken) - 1; {
	case s.has("first"):
		s.net.letters, taken = append(s.net.letters, taken[1:]...), taken[:1]
	case s.has("last"):
		s.net.letters, taken = append(s.net.letters, taken[:last]...), taken[last:]
	}
	return taken
}

func (t *tab) wakeUp() {
	t.frozen, t.hidden, t.resting = false, false, false
	t.send(&page.SetVisible{On: true})
}

// changeServer makes one transaction, in the step's collection or "everywhere".
func changeServer(s step) {
	server := s.servers[s.collection]
	if s.has("join") || s.has("leave") {
		position := slices.Index([]string{"group", "parity"}, s.args[1])
		server.move(s.nextTxid(), pattern{position, number(s.args[2])}, s.has("join"))
		return
	}
	changed, changes := false, map[string][]change{}
	for _, name := range collections {
		if name == s.collection || s.has("everywhere") {
			changes[name] = s.changesFor(s.servers[name])
		}
	}
	txid := s.nextTxid()
	for name, list := range changes {
		changed = s.servers[name].commit(txid, s.servers[name].visible(list)...) || changed
	}
	s.alignServers(txid)
	need(changed, "a row to change")
}

func (s step) changesFor(server *server) (changes []change) {
	switch verb, n := s.args[0], number(s.args[1]); verb {
	case "set", "update":
		r := row{ID: n, Group: s.option("group", n%3), Rank: s.option("rank", n), V: amount(s.args[2])}
		changes = append(changes, change{map[string]string{"set": "upsert", "update": "update"}[verb], r})
	case "delete":
		for id := n; id <= s.option("to", n); id++ {
			changes = append(changes, change{"delete", row{ID: id}})
		}
	case "fill":
		for id := 1; id <= n; id++ {
			changes = append(changes, change{"upsert", row{ID: id, Group: id % 3, Rank: id, V: 1000 * len(server.log)}})
		}
	case "shift":
		need(server.membership == nil, "a shape with no subquery")
		changes = server.shift(n, s.option("to", n))
		server.shifts[server.head()+1] = len(changes) > 0
	case "churn":
		random := rand.New(rand.NewPCG(uint64(number(s.args[2])), 0))
		for i := range n {
			verb := []string{"upsert", "upsert", "update", "delete"}[random.IntN(4)]
			changes = append(changes, change{verb, row{ID: 1 + random.IntN(ids), Group: random.IntN(3), Rank: random.IntN(ids / 2), V: 1000*len(server.log) + i}})
		}
	}
	return changes
}

// deliver has a tab's source take "all" that it is owed, so many transactions, or
// "part" of them, which leaves its own transaction open.
func deliver(s step) {
	how := s.args[1]
	if s.electric {
		need(s.page().respond(s.collection, false, s.args[1:]...), "a request to answer")
		for s.run(); how == "all" && !s.has("slowly") && s.World.tab(s.args[0]) != nil && s.tab().respond(s.collection, false, how, "of", cmp.Or(s.wordAfter("of"), "all")); {
			s.run()
		}
		return
	}
	switch running := s.source(); how {
	case "part":
		b := running.open()
		b.plan(all)
		b.sendSome((len(b.rest) + 1) / 2)
	case "aside":
		// In a transaction of its own, beside one that is only reserved.
		need(running.batch == nil || !running.batch.planned, "no batch under way")
		running.begin().deliver(all)
	default:
		running.open().deliver(amount(how))
	}
}

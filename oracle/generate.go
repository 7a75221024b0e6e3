package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A move is a family of steps, and how often it is drawn. In its text, {a|b} stands
// for one of the choices, and # or a word in capitals for a value that expand draws.
type move struct {
	weight int
	text   string
	// only names the kind of source that the move is for, if not both.
	only string
}

var moves = []move{
	{weight: 12, text: "server churn {1|1|1|2|3|6|20} # IN"},
	{weight: 2, text: "server {delete 1 to 20|delete 25 to 48|fill 48|fill 30} IN"},
	{weight: 2, text: "deploy IN"},
	{weight: 16, text: "deliver TAB {all|all|1|1|2|part} IN"},
	{weight: 3, text: "server churn {1|2} #; deliver TAB all"},
	{weight: 8, text: "answer TAB IN"},
	{weight: 6, text: "query TAB NAME group {all|all|0|1} limit {0|1|3|3|8|25|all} {descending|} IN"},
	{weight: 2, text: "query TAB NAME id {1|2|9|30} IN"},
	{weight: 2, text: "limit TAB NAME {1|4|12|30|all}"},
	{weight: 2, text: "drop TAB NAME"},
	{weight: 2, text: "resync TAB IN"},
	{weight: 1, text: "retry TAB"},

	{weight: 6, text: "reserve TAB IN", only: "page"},
	{weight: 2, text: "{abandon|baseline} TAB IN", only: "page"},
	{weight: 2, text: "deliver TAB aside IN", only: "page"},
	{weight: 2, text: "{throw TAB|return TAB|garble TAB|answer TAB throwing} IN", only: "page"},
	{weight: 8, text: "deliver TAB {1|1|part|cached} {||newest} {|||slowly} IN", only: "electric"},
	{weight: 6, text: "answer TAB {all|all|all|all|offline|cut|busy} {|newest} {|slowly} IN", only: "electric"},
	{weight: 1, text: "{answer|answer|deliver} TAB throttled IN; wait {200ms|1s}", only: "electric"},
	{weight: 3, text: "limit TAB q {30|all}; server churn 20 #; answer TAB all {|slowly}; server churn 6 #; deliver TAB 1", only: "electric"},
	{weight: 2, text: "server shift {1|2|9|30} to {3|12|40} IN", only: "electric"},
	{weight: 2, text: "deliver TAB all; deliver TAB crowded; wait {1s|3s|7s}", only: "electric"},
	{weight: 2, text: "hold TAB commits-replies; server churn 2 #; deliver TAB 1; query TAB NAME limit 3; {deliver TAB refused|revoke TAB|close TAB|resync TAB}; release TAB", only: "electric"},
	{weight: 2, text: "await TAB IN", only: "electric"},
	{weight: 3, text: "deliver TAB {offline|cut|busy|refused|expired|unfit|past-end} IN", only: "electric"},

	{weight: 3, text: "open TAB; query TAB q limit {3|all}"},
	{weight: 3, text: "{close|kill|reload|reload} TAB"},
	{weight: 2, text: "{freeze|freeze|stall|hide} TAB"},
	{weight: 3, text: "wake TAB"},
	{weight: 1, text: "{grant|revoke} TAB IN"},

	{weight: 3, text: "pause"},
	{weight: 3, text: "resume"},
	{weight: 8, text: "shuffle {2|5|12|30} #"},
	{weight: 3, text: "hold TAB {notices|notices|commits|commits-replies|reads-replies|requests-replies|pulls-replies|served|words|all}"},
	{weight: 2, text: "{lose|lose|pass|repeat} TAB {notices|all} {backwards|}"},
	{weight: 3, text: "hold TAB notices; server churn {1|2|6} #; deliver A all; lose TAB notices; release TAB notices"},
	{weight: 4, text: "release TAB"},
	{weight: 6, text: "wait {50ms|200ms|1s|1s|3s|3s|7s|31s}"},

	{weight: 2, text: "leader {killed|killed|killed|gone|back|back}"},
	{weight: 3, text: "disk {error|error|kill|kill|kill|power} after COUNT {at-flush|||}"},
	{weight: 2, text: "disk {full|free|free}"},
	{weight: 1, text: "disk {free|free|cleared|unplugged}"},
}

// writingMoves join the others in a history with writes.
var writingMoves = []move{
	{weight: 22, text: "write TAB churn {1|1|1|1|2|3|4|20} # {followed||} IN"},
	{weight: 16, text: "upload {uploader|uploader|TAB} FATE {|||no-txid} {|||||lost|slowly|failing}"},
	{weight: 8, text: "write TAB churn {1|1|2} # {followed|}; upload uploader FATE {|no-txid}; {deliver A all|deliver A 1|deploy|wait 3s|wait 3s}"},
	{weight: 3, text: "upload uploader slowly; {deliver A all|deliver A all|kill uploader|freeze uploader|stall uploader|wait 61s}; {deploy|resync A|wake TAB}"},
	{weight: 4, text: "deliver A all; wait 3s; {answer A|answer A|answer A all slowly}; {wait 3s|wait 31s|server churn 20 #}; answer A"},
	{weight: 10, only: "electric", text: "deliver A all; write TAB insert 60 VALUE; write TAB delete 60; upload uploader; upload uploader; wait 4s; answer A; deliver A 1"},
	{weight: 2, text: "write TAB insert 51 VALUE; write TAB update 51 VALUE and insert 52 VALUE; write TAB delete 52 followed; upload uploader rejected; dismiss TAB #"},
	{weight: 2, text: "view TAB totals; deliver A all; resync A; write TAB churn 1 #"},
	{weight: 4, only: "page", text: "reserve A IN; write A churn 2 #; {deliver A all|abandon A|reserve A in notes}"},
	{weight: 5, only: "electric", text: "deliver A all; write TAB churn 1 #; upload uploader FATE no-txid; wait 4s; answer A; wait 31s; deliver A {all|1|cached}"},
	{weight: 2, text: "upload stray FATE"},
	{weight: 3, text: "{discard|discard|dismiss} TAB #"},
	{weight: 3, text: "follow TAB #"},
	{weight: 2, text: "hold TAB {writes|writes-replies}"},
	{weight: 1, text: "{grant|revoke} TAB in uploads"},
	{weight: 2, text: "query TAB NAME {id 1|id 2|id 50|id 50|in drafts}"},
	{weight: 5, text: "view TAB {join|join|totals|mixed|count|count-1}"},
}

// richWritingMoves join those in a history with writes of version 2.
var richWritingMoves = []move{
	{weight: 24, text: "write TAB churn {1|1|1|2|3|4} # richly {followed||} {|||action} IN"},
	{weight: 12, text: "write TAB bump {1|1|2} STEP; write TAB bump {1|2} STEP {|followed}; server update {1|2} VALUE; deliver A all"},
	{weight: 12, text: "write TAB bump 1 STEP; upload uploader FATE {slowly|lost|lost|} {|short}; {deliver A all|deliver A all|kill uploader|leader killed}; {deploy|resync A|wait 1s|write TAB bump 1 STEP}; deliver A all"},
	{weight: 4, text: "write TAB bump 2 STEP; write TAB bump 2 STEP; {deploy|resync A|evict A}; deliver A 1; upload uploader FATE {|lost}; {deliver A all|answer A}; upload uploader slowly"},
	{weight: 8, text: "write TAB {update|bump|upsert} {1|2} STEP coalesced; write TAB {update|bump} {1|1|2} STEP coalesced {|followed}; {upload uploader failing|leader killed|wait 1s|crash TAB|wait 50ms}; write TAB {update|bump} 1 STEP coalesced"},
	{weight: 3, text: "write TAB nothing action {|followed}; upload uploader FATE"},
	{weight: 3, text: "write TAB {update|delete} {1|2} VALUE guarded {|followed}; server update {1|2} VALUE; upload uploader"},
	{weight: 8, text: "upload uploader FATE {|at-last} {||short} {|||no-txid} {||||lost|slowly}"},
}

// bumpOfUnstoredRow begins some of those histories, since it needs an empty outbox.
const bumpOfUnstoredRow = "write A upsert 61 VALUE; write A {update|bump} 61 STEP; write A bump 61 STEP; upload uploader rejected; " +
	"upload uploader {slowly|lost|}; server set 61 VALUE; deliver A all; deliver A all"

// keyMoves join those in a history where the server sets the keys of items.
var keyMoves = []move{
	{weight: 10, text: "write TAB insert 1 VALUE {|||action} {|coalesced}; write TAB {update|bump} new STEP {|coalesced}; write TAB insert {notes|notes|drafts} {new|55|56} VALUE rank new {|followed}"},
	{weight: 5, text: "write TAB insert 1 VALUE and insert notes {new|57} VALUE rank new and bump new STEP; write TAB insert 2 VALUE and move notes 57 VALUE rank new"},
	{weight: 12, text: "write TAB insert 1 VALUE; upload uploader {slowly|slowly|lost}; deliver A all {||in notes}; {wait 1s|wait 1s|wait 7s|kill uploader|leader killed|deploy|resync A}; deliver A all; upload uploader {||lost|keyless}"},
	{weight: 6, text: "upload uploader; upload uploader; write TAB insert 1 VALUE {|action}; write TAB insert notes {new|58} VALUE rank new; upload uploader {rejected|keyless} at-last; write TAB delete new"},
	{weight: 6, text: "upload uploader {|||rejected|keyless}; write TAB {update|delete} new VALUE; upload uploader"},
}

// suspendingMoves join the others in a browser that suspends hidden tabs without warning.
var suspendingMoves = []move{
	{weight: 6, text: "rest TAB; {wait 50ms|wait 200ms|wait 1s}; {stall TAB|retry TAB|resync TAB|query TAB NAME limit 3}"},
	{weight: 3, text: "rest A; rest B; rest C; rest D; rest E; wait 200ms; {resync TAB|query TAB NAME limit 8}"},
	{weight: 4, text: "stall A; seize TAB IN; server churn 2 #; deliver TAB all; wake A {|unaware}; deliver A {all|1}"},
	{weight: 4, text: "wake TAB {||unaware}"},
}

// suspendedWritingMoves join those in a history with writes.
var suspendedWritingMoves = []move{
	{weight: 6, text: "rest TAB; {wait 50ms|wait 200ms}; write TAB churn {1|2} # {followed|}; {wait 200ms|upload TAB FATE|stall TAB}"},
	{weight: 4, text: "write TAB churn 1 #; upload uploader {slowly|failing}; stall uploader; seize TAB in uploads; upload TAB FATE"},
}

// ruinousMoves join the others in a history where runtimes crash and files go back.
var ruinousMoves = []move{
	{weight: 6, text: "crash TAB"},
	{weight: 3, text: "disk saved"},
	{weight: 2, text: "disk restored"},
	{weight: 3, text: "disk saved; server churn 2 #; deliver A all; {freeze TAB|hold TAB all|wait 50ms}; disk restored; server churn 6 #; resync A; deliver A all; {wake TAB|release TAB|crash TAB}"},
}

// ruinousWritingMoves join those in a history with writes.
var ruinousWritingMoves = []move{
	{weight: 6, text: "hold TAB {writes|writes-replies}; write TAB churn {1|2} # {followed|}; crash TAB; {release TAB|shuffle 12 #}"},
	{weight: 4, text: "disk saved; write TAB churn 1 #; {freeze TAB|hold TAB all|wait 50ms}; disk restored; write A churn 1 #; write B churn 1 #; {wake TAB|release TAB|crash TAB}; follow TAB last kept"},
}

// busyMoves join the others in a history where the store falls behind, and reads in pieces.
var busyMoves = []move{
	{weight: 6, text: "store {slow|slow|held|held|prompt}"},
	{weight: 8, text: "store steps {1|1|2|3|8}"},
	{weight: 3, only: "electric", text: "idle {never|again|again}"},
	{weight: 3, only: "electric", text: "idle TAB {1|2|5}"},
	{weight: 8, only: "electric", text: "idle never; server churn {6|20} #; deliver A 1; idle A 1; {deploy|server churn 6 #|resync A|revoke A|wait 31s}; limit TAB q {30|all}; answer A; idle again"},
	{weight: 5, text: "store held; query TAB NAME limit {25|all} {descending|}; server churn {1|2|6} #; deliver A all; store steps {1|2|6}; store slow"},
	{weight: 4, text: "hold TAB {notices|reads-replies}; store held; query TAB NAME limit all; server churn 2 #; deliver A all; store steps 2; store slow; release TAB"},
	{weight: 4, text: "store held; server {fill 48|churn 60 #}; deliver A all; store steps {4|6|9}; {resync TAB|leader killed|disk full|store steps 2|query TAB NAME limit 3}; store slow"},
}

// busyWritingMoves join those in a history with writes.
var busyWritingMoves = []move{
	{weight: 8, text: "store held; server {fill 48|churn 60 #}; deliver A all; write TAB churn 3 #; store steps {3|5|7}; write A churn 2 #; upload uploader FATE; store steps 3; store slow"},
	{weight: 4, text: "view TAB {join|totals|count}; store held; write TAB churn 1 #; server fill 48; deliver A all; query TAB NAME limit all; store slow"},
}

// pagingMoves join the others in a history whose queries can begin in the middle.
var pagingMoves = []move{
	{weight: 10, text: "drop TAB p; query TAB p group {all|all|0} limit {1|3|8|all} {past|ahead-of} {2|9|9|20|30} {descending|}; answer A"},
}

// Generate returns the history for a seed. Each draws its own weights for the moves,
// so that some histories dwell on what is rare in most. Every fourth has writes and views. Half of
// those have writes of version 2, and in half of these the server sets keys. In every fifth hidden tabs rest, in every third runtimes crash and files go back, in two of seven
// the store is busy, and a quarter of Electric's have subqueries. Of every four thousands of seeds, the third has
// nested queries and paging, and two in five of those an atomic group. The fourth has evictions, and mostly partitions.
func Generate(seed uint64) Script {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.tabs = "ABCDE"[:1+g.IntN(5)]
	kind := g.expand("{page|electric}")
	mode := g.expand("{eager|on-demand}")
	if kind == "electric" {
		mode = g.expand("{eager|on-demand|on-demand|progressive}")
	}
	isRelated, isPartial := seed/1000%4 == 2, seed/1000%4 == 3
	isPartitioned := isPartial && g.IntN(4) > 0
	if isPartitioned {
		kind, mode = "electric", g.expand("{eager|eager|on-demand|on-demand|progressive}")
	} else if isPartial {
		kind, mode = "electric", "on-demand"
	}
	isAtomic := isRelated && g.IntN(5) < 2
	if isAtomic {
		kind, mode = "electric", "eager"
	}
	setting, drawn := "with "+kind+" "+mode+" {one-owner|sources-everywhere}", moves
	writing := seed%4 == 0 || isPartial && seed%4 == 2
	if writing {
		setting, drawn = setting+" writes {||uploaders-everywhere}", slices.Concat(moves, writingMoves)
		if kind == "electric" && mode != "on-demand" {
			setting += " {|no-subsets}"
		}
	}
	hasRichWrites := writing && seed/4%2 == 1
	if hasRichWrites {
		setting, drawn = setting+" {|batches}", slices.Concat(drawn, richWritingMoves)
		if seed/8%2 == 1 {
			setting, drawn = setting+" server-keys", slices.Concat(drawn, keyMoves)
		}
	}
	if kind == "electric" && seed%4 == 1 && !isAtomic {
		setting += " {one-subquery|two-subqueries}"
		drawn = slices.Concat(drawn, subqueryMoves)
	}
	if seed%5 == 0 {
		drawn = slices.Concat(drawn, suspendingMoves)
		if writing {
			drawn = slices.Concat(drawn, suspendedWritingMoves)
		}
	}
	if seed%3 == 0 {
		drawn = slices.Concat(drawn, ruinousMoves)
		if writing {
			drawn = slices.Concat(drawn, ruinousWritingMoves)
		}
	}
	if seed%7 < 2 {
		setting += " pieces"
		drawn = slices.Concat(drawn, busyMoves)
		if writing {
			drawn = slices.Concat(drawn, busyWritingMoves)
		}
	}
	if isRelated {
		drawn = slices.Concat(drawn, treeMoves, pagingMoves)
	}
	if isAtomic {
		setting += " atomic"
		drawn = slices.Concat(drawn, groupMoves, map[bool][]move{true: groupWritingMoves, false: misledGroupMoves}[writing])
	}
	if isPartial {
		setting += " {|aging|aging} {|evicting-if-forbidden}"
		drawn = slices.Concat(drawn, partialMoves, pagingMoves)
	}
	if isPartitioned {
		setting += " partitioned"
		drawn = slices.Concat(drawn, partitionMoves)
		if writing {
			drawn = slices.Concat(drawn, partitionWritingMoves)
		}
	} else if isPartial {
		drawn = slices.Concat(drawn, treeMoves)
	}
	script := Script{g.expand(setting), g.expand("server fill {2|20|40|48}")}
	if isRelated {
		script = append(script, g.expand("maybe server churn {6|40|90} # in notes"))
	}
	for _, tab := range g.tabs {
		script = append(script, g.expand(fmt.Sprintf("maybe open %c", tab)), g.expand(fmt.Sprintf("maybe query %c q limit {2|5|all}", tab)))
		if isRelated {
			script = append(script, g.expand(fmt.Sprintf("maybe view %c {threads|authors|linked|having|lacking}", tab)), fmt.Sprintf("maybe query %c n limit 5 in notes", tab))
		}
	}
	if writing {
		script = append(script, g.expand("maybe view A {join|totals|mixed|count}"))
	}
	if g.IntN(4) > 0 {
		script = append(script, "maybe deliver A all")
		if isRelated {
			script = append(script, "maybe deliver A all in notes", "maybe deliver B all in notes", "maybe deliver A all")
		}
	}

	if hasRichWrites && g.IntN(4) == 0 {
		script = append(script, g.steps(bumpOfUnstoredRow)...)
	}

	var urn []string
	for _, m := range drawn {
		if m.only == "" || m.only == kind {
			for range m.weight * []int{0, 1, 1, 1, 2, 4}[g.IntN(6)] {
				urn = append(urn, m.text)
			}
		}
	}
	for range 20 + g.IntN(80) {
		// Tab A is often the only owner, so it is drawn more often.
		g.tab = string(g.tabs[max(0, g.IntN(len(g.tabs)+2)-2)])
		script = append(script, g.steps(urn[g.IntN(len(urn))])...)
	}
	if isPartitioned {
		for i, line := range script {
			script[i] = g.scopeQuery(line)
		}
	}
	return append(script, "settle")
}

type generator struct {
	*rand.Rand
	tabs, tab string
}

// steps draws those of a move's text. Each is left out if it cannot be taken.
func (g generator) steps(text string) (steps []string) {
	for line := range strings.SplitSeq(text, "; ") {
		steps = append(steps, "maybe "+g.expand(line))
	}
	return steps
}

func (g generator) expand(text string) string {
	for {
		before, rest, found := strings.Cut(text, "{")
		if !found {
			break
		}
		choices, after, _ := strings.Cut(rest, "}")
		options := strings.Split(choices, "|")
		text = before + options[g.IntN(len(options))] + after
	}
	words := strings.Fields(text)
	for i, word := range words {
		switch word {
		case "#":
			words[i] = fmt.Sprint(g.IntN(1000))
		case "COUNT":
			words[i] = fmt.Sprint(g.IntN(1 + g.IntN(40)))
		case "TAB":
			words[i] = g.tab
		case "VALUE":
			words[i] = fmt.Sprint("v", 5_000_000+g.IntN(1_000_000))
		case "STEP":
			words[i] = fmt.Sprint("v", 1_000_000+g.IntN(1_000_000))
		case "FATE":
			words[i] = g.expand("{|||||rejected|rejected|ignored|ignored-in-items|altered}")
		case "GROUP":
			words[i] = fmt.Sprint(g.IntN(len(groups)))
		case "NAME":
			words[i] = g.expand("{q|r|s}")
		case "IN":
			words[i] = g.expand("{|||||in notes}")
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

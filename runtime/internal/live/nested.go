package live

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/hydration"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/nested"
	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

const (
	// maxWastedReads is how many reads of some windows may be overtaken in a row by commits that call
	// for others. The next is of the whole tree, which always gives a result (M2).
	maxWastedReads = 2
	// A read that takes longer than slowRead is followed by a rest of restRatio times its length.
	slowRead  = 20 * time.Millisecond
	restRatio = 2
	// maxReadsAtOneSeq is how often the store is read again while it stays the same, before each read is
	// followed by a pause. It keeps a query from spinning if its demands are served and it still lacks rows.
	maxReadsAtOneSeq = 16
)

// A nestedPhase is what a nested query is waiting for.
type nestedPhase int

const (
	following     nestedPhase = iota // Notices, and the gates if some windows are unread.
	awaitingReply                    // The store's reply. Notices are kept in the inbox meanwhile.
	catchingUp                       // The notices of the commits that the reply shows.
)

// A nestedQuery is a live query of several collections, whose rows a [nested.Tree] holds.
//
// The queue may give one collection a notice while an earlier one of another waits (T4). So the
// query keeps its parts in an inbox, and applies those up to a seq that all of its collections have reached.
type nestedQuery struct {
	env          *env.Env
	subscription *subscription
	spec         nested.Spec
	plan         *nested.Plan
	tree         *nested.Tree
	// reads has the query's collections, beginning with the top level's.
	reads   collection.List
	gates   []*hydration.Gate
	fetches nestedFetches
	// partitions has those that the last answer looked into, and used is how the tree named them.
	partitions collection.Sources
	used       []wire.PartitionUse

	phase nestedPhase
	inbox []heardPart
	// seq is the tree's. isDirty is true if the tree has changed since it was last built.
	seq     uint64
	isDirty bool
	// hasNewCoverage is true if a commit has brought some since the incomplete windows were last marked to be read.
	hasNewCoverage bool
	// unread names the windows that the next hydration is for.
	unread      []wire.LevelKeys
	wastedReads int
	// readsAtSeq counts the reads since the last commit, or change of the limit.
	readsAtSeq int

	atGates *hydration.Joint
	call    *coordinator.Call
	reply   *wire.Reply
	pause   *wait.Timer
	// err is why the last read failed, and failures counts those in a row.
	err      fault.Error
	failures int
	// isRefused is true while the same read would only fail again.
	isRefused bool

	// states has what the last reply said of each collection, and store whose reply it was.
	states map[*collection.Collection]wire.State
	store  string
	// answer is the last that the tree gave, or nil. changed is true if the subscription has yet to look at it.
	answer  *nestedAnswer
	changed bool
	// answeredThrough is the seq up to which the answer is right, and shownThrough the same for the page.
	answeredThrough, shownThrough uint64
}

// A heardPart is what one commit did to one of the query's collections.
type heardPart struct {
	seq        uint64
	collection *collection.Collection
	// isReload is true if the commit's rows are unknown.
	isReload    bool
	changes     []nested.Change
	hasCoverage bool
}

// Close ends the query.
func (q *nestedQuery) Close() {
	q.unload()
	q.partitions.Release()
	q.shownThrough = math.MaxUint64
}

// unload forgets all that the query knows of the store. Readers keep their rows.
func (q *nestedQuery) unload() {
	q.giveUpRead()
	q.fetches.cancelAll()
	q.tree.Unload()
	q.inbox = nil
	q.seq, q.answeredThrough, q.shownThrough = 0, 0, 0
	q.isRefused = false
	q.isDirty = true
}

func (q *nestedQuery) giveUpRead() {
	q.atGates.Leave()
	q.call.Cancel()
	q.pause.Stop()
	q.phase = following
	q.reply = nil
}

func (q *nestedQuery) setLimit(limit int) {
	q.giveUpRead()
	q.spec.Query.Limit = nil
	if limit != query.NoLimit {
		q.spec.Query.Limit = &limit
	}
	q.tree.SetLimit(limit)
	q.readsAtSeq = 0
	q.retry()
}

func (q *nestedQuery) retry() {
	q.isRefused = false
	q.isDirty = true
	q.pause.Stop()
	q.fetches.retry()
}

// hear takes a part of a notice as it leaves the queue.
func (q *nestedQuery) hear(part heardPart) {
	q.inbox = append(q.inbox, part)
}

// heardThrough returns the seq up to which all notices of the query's collections have left the queue.
func (q *nestedQuery) heardThrough() uint64 {
	through := q.env.Link.Seq()
	for _, c := range q.reads {
		through = min(through, c.HeardThrough())
	}
	return through
}

// update brings the tree as far as it can, and then asks for what it lacks.
func (q *nestedQuery) update() {
	if !q.env.Declared {
		return
	}
	if q.phase == catchingUp && q.heardThrough() >= q.newestCommitIn(q.reply) {
		q.takeReply()
	}
	if q.phase == following {
		q.applyThrough(q.heardThrough())
		q.recheckIfCovered()
		q.build()
	}
	q.fetches.update()

	needsRead := q.phase == following && len(q.unread) > 0 && !q.isRefused && !q.pause.Pending()
	if !needsRead {
		q.atGates.Leave()
	} else if !q.atGates.Waiting() {
		q.atGates = hydration.AdmitAllSoon(q.gates, q.hydrate)
	}
}

// applyThrough moves the tree on to a seq. The parts of different collections can be applied in any order.
func (q *nestedQuery) applyThrough(seq uint64) {
	q.inbox = slices.DeleteFunc(q.inbox, func(part heardPart) bool {
		if part.seq > q.seq && part.seq <= seq {
			q.apply(part)
		}
		return part.seq <= seq
	})
	if seq > q.seq {
		q.seq = seq
		q.readsAtSeq = 0
	}
}

func (q *nestedQuery) apply(part heardPart) {
	q.isDirty = true
	q.isRefused = false
	if part.isReload {
		q.tree.Unload()
		return
	}
	q.tree.Apply(part.collection.Declaration, part.changes)
	q.hasNewCoverage = q.hasNewCoverage || part.hasCoverage
}

// recheckIfCovered has the incomplete windows read again if any query has gained coverage. That waits while
// this one's own demands are being served, or many queries would each be read for all the others' subsets.
func (q *nestedQuery) recheckIfCovered() {
	if q.hasNewCoverage && !q.fetches.areUnderWay() {
		q.hasNewCoverage = false
		q.tree.RecheckAll()
		q.isDirty = true
	}
}

// build takes a new answer from the tree, or else the names of the windows that must be read first.
func (q *nestedQuery) build() {
	if q.isDirty {
		q.isDirty = false
		built := q.tree.Build()
		q.unread = built.Unread
		if built.Top != nil {
			q.wastedReads = 0
			q.usePartitions(built.Partitions)
			q.answer = q.newAnswer(built)
			q.changed = true
			q.fetches.follow(built.Incomplete)
		}
	}
	if len(q.unread) == 0 {
		q.answeredThrough = q.seq
	}
}

// usePartitions has some partitions synced, in place of the last answer's.
func (q *nestedQuery) usePartitions(used []wire.PartitionUse) {
	if slices.Equal(used, q.used) {
		return
	}
	var next collection.Sources
	isListed := map[wire.PartitionUse]bool{}
	for _, use := range used {
		if use.Partition != "" && !isListed[use] {
			isListed[use] = true
			next.List = append(next.List, q.collectionOf(use).UsePartition(use.Partition))
		}
	}
	q.partitions.Release()
	q.partitions, q.used = next, used
}

func (q *nestedQuery) collectionOf(use wire.PartitionUse) *collection.Collection {
	return q.reads.Named(q.plan.Levels[use.Level].Declaration.Name)
}

// reread has the whole tree read again, unless a read is under way.
func (q *nestedQuery) reread() {
	if q.phase == following {
		q.tree.Unload()
		q.isDirty = true
	}
}

// hydrate takes a pass from the gates (T1).
func (q *nestedQuery) hydrate(pass hydration.Pass) {
	pass.Check()
	request := q.request()
	request.Windows = q.unread
	if q.wastedReads >= maxWastedReads {
		q.tree.Unload()
	}
	if !q.tree.IsLoaded() {
		// The windows that the reply does not bring have no place in its tree.
		q.tree.Unload()
		request.Windows = q.plan.WholeTree()
	}
	q.reads[0].NoteHydration(len(request.Windows))
	q.phase = awaitingReply
	q.call = q.env.Link.Call(request, func(reply *wire.Reply, err error) {
		q.phase = following
		q.isDirty = true
		if err != nil {
			q.onFailure(reply, err)
			return
		}
		q.phase = catchingUp
		q.reply = reply
	})
}

func (q *nestedQuery) request() *wire.ReadNested {
	text, _ := json.Marshal(q.spec)
	request := &wire.ReadNested{Spec: string(text)}
	for _, c := range q.reads {
		request.Targets = append(request.Targets, c.Target)
	}
	return request
}

// newestCommitIn returns the seq of the last commit to the query's collections that a reply shows.
func (q *nestedQuery) newestCommitIn(reply *wire.Reply) (newest uint64) {
	for _, state := range reply.States {
		if q.reads.Named(state.Collection) != nil {
			newest = max(newest, state.Seq)
		}
	}
	return newest
}

// takeReply brings the tree to the reply's seq, adds its windows, and builds the answer at that seq.
func (q *nestedQuery) takeReply() {
	reply := q.reply
	q.phase, q.reply = following, nil
	isWhole := reply.Windows[0].Level == 0
	// A reload that fills a gap can stand for commits before its own seq, which the other windows would then lack.
	if !isWhole && slices.ContainsFunc(q.inbox, func(part heardPart) bool { return part.isReload }) {
		q.tree.Unload()
		return
	}
	q.applyThrough(reply.Seq)
	q.hasNewCoverage = q.hasNewCoverage && !isWhole
	if err := q.tree.Fill(reply.Windows); err != nil {
		q.tree.Unload()
		q.onFailure(reply, err)
		return
	}
	q.err = fault.Error{}
	q.failures = 0
	q.store = reply.Store
	q.states = map[*collection.Collection]wire.State{}
	for _, state := range reply.States {
		if c := q.reads.Named(state.Collection); c != nil {
			q.states[c] = state
		}
	}
	q.restAfterRead(time.Duration(reply.Result.Took))
	q.wastedReads++
	q.isDirty = true
	q.build()
}

func (q *nestedQuery) restAfterRead(took time.Duration) {
	q.readsAtSeq++
	if q.readsAtSeq > maxReadsAtOneSeq {
		q.pause = q.env.Clock.Pause(time.Second)
	} else if took > slowRead {
		q.pause = q.env.Clock.Pause(restRatio * took)
	}
}

// onFailure waits for other rows if the query is at fault, and otherwise only for a pause.
func (q *nestedQuery) onFailure(reply *wire.Reply, err error) {
	if reply == nil {
		// The store is lost, or the database closed.
		return
	}
	q.err = fault.From(err)
	q.failures++
	q.isRefused = slices.Contains([]fault.Code{fault.TooSlow, fault.TooLarge, fault.InvalidQuery, fault.Outdated}, q.err.Code)
	delay := q.env.Clock.Backoff(q.failures, 200*time.Millisecond, 10*time.Second)
	if q.isRefused {
		delay = restAfterRefusal(reply, q.failures)
	}
	q.pause = q.env.Clock.Pause(delay)
}

// restAfterRefusal returns how long a query that was too slow or too large leaves the store alone.
func restAfterRefusal(reply *wire.Reply, failures int) time.Duration {
	took := cmp.Or(time.Duration(reply.Result.Took), time.Second)
	doublings := min(failures-1, 6)
	return 10 * took << doublings
}

func (q *nestedQuery) publish() {
	q.shownThrough = q.answeredThrough
	q.subscription.publish()
}

// isAwaitedByWrites is false of a search and of a count, which follow a write as all others of their kind do.
func (q *nestedQuery) isAwaitedByWrites() bool { return q.spec.Search == "" && !q.spec.Count }

// hasYetToShow reports whether the page has yet to be shown the commit at seq.
func (q *nestedQuery) hasYetToShow(seq uint64) bool { return q.err.Code == "" && q.shownThrough < seq }

// isBehind reports whether the query has yet to have an answer with the commit at seq.
func (q *nestedQuery) isBehind(seq uint64) bool {
	return q.err.Code == "" && (q.answeredThrough < seq || q.subscription.isHolding())
}

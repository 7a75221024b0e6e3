package live

import (
	"slices"

	"github.com/tabstep/tabstep/coordinator"
	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/txid"
	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

var errTxidLost = fault.New(fault.StoreLost, "the database file was cleared or replaced before this tab's queries showed the transaction; it is being synced afresh, so await it again")

// A txidWait answers the page once a server transaction shows in this tab's queries.
// It asks the store, and again after each commit of the collection.
type txidWait struct {
	env        *env.Env
	collection *collection.Collection
	txid       uint64
	// isShown reports whether the collection's queries have got to a seq.
	isShown func(seq uint64) bool
	call    *wait.Waiter
	// It is asking the store, or waiting for the next commit or for the queries.
	asking  *coordinator.Call
	waiting *wait.Waiter
}

// AwaitTxid answers the page's call.
func (qs *Queries) AwaitTxid(c *collection.Collection, command *page.AwaitTxid) {
	w := &txidWait{env: qs.env, collection: c, txid: uint64(txid.ID(command.Txid))}
	w.isShown = func(seq uint64) bool { return qs.haveReached(c, seq) }
	qs.txidWaits[c]++
	w.call = qs.env.Page.Cancellable(command.ID, func(err error) {
		qs.txidWaits[c]--
		w.asking.Cancel()
		w.waiting.Cancel()
		qs.env.Page.Done(command.ID, nil, err)
	})
	if qs.env.Declared {
		w.ask()
	} else {
		w.askWhen(func() bool { return qs.env.Declared })
	}
}

// haveReached reports whether every query of a collection has got to seq, or has failed to.
func (qs *Queries) haveReached(c *collection.Collection, seq uint64) bool {
	if !c.HasReached(seq) || qs.awaitsGroup(c) || slices.ContainsFunc(qs.windows[c].queries, (*WindowQuery).isBehind) {
		return false
	}
	if slices.ContainsFunc(qs.windows[c].nested, func(q *nestedQuery) bool { return q.isBehind(seq) }) {
		return false
	}
	return !slices.ContainsFunc(qs.reruns, func(q *rerunQuery) bool { return slices.Contains(q.reads, c) && q.isBehind(seq) })
}

func (w *txidWait) ask() {
	noticesBefore := w.collection.NoticeCount
	w.asking = w.env.Link.Call(&wire.HasTxid{Target: w.collection.Target, Txid: w.txid, Partitions: w.collection.UsedPartitions()}, func(reply *wire.Reply, err error) {
		switch {
		case err != nil:
			w.call.Settle(err)
		case reply.HasTxid:
			w.awaitShown(reply.Position)
		default:
			w.askWhen(func() bool { return w.collection.NoticeCount != noticesBefore })
		}
	})
}

func (w *txidWait) askWhen(isDue func() bool) {
	w.waiting = w.env.Waits.Until(isDue, func(err error) {
		if err == nil {
			w.ask()
		}
	})
}

// awaitShown waits for the queries to reach a position at which the store had the transaction.
func (w *txidWait) awaitShown(at wire.Position) {
	isLost := func() bool { return at.Store != w.env.Link.StoreName() }
	w.waiting = w.env.Waits.Until(func() bool { return isLost() || w.isShown(at.Seq) }, func(err error) {
		if err == nil && isLost() {
			err = errTxidLost
		}
		w.call.Settle(err)
	})
}

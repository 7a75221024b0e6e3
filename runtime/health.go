package runtime

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/collection"
	"github.com/tabstep/tabstep/runtime/internal/env"
)

// A storeHealth tells the page which store the tab has, and what is wrong with it.
type storeHealth struct {
	env *env.Env
	// opening has the app's settings, and what the page knew before this runtime was started.
	opening *page.Open
	// hasLocalRows is true if any of the app's collections is local.
	hasLocalRows bool
	// forgetUnsent is called if the page's count of unsent writes is of a store that is lost.
	forgetUnsent func()

	// storeName is that of the last store which the tab met, and info is what that says of itself.
	storeName string
	info      wire.StoreInfo
	// trouble passes by itself. loss stays until the app has taken note of it.
	trouble, loss fault.Error
	// lostWrites counts the unsent writes that loss is about.
	lostWrites int

	// These are what the page has been told.
	shown       page.Store
	shownCommit wire.CommitID
}

func newStoreHealth(e *env.Env, collections collection.List, opening *page.Open, forgetUnsent func()) *storeHealth {
	isLocal := func(c *collection.Collection) bool { return c.Declaration.Spec.Local && !c.IsOwn() }
	return &storeHealth{
		env:          e,
		opening:      opening,
		hasLocalRows: slices.ContainsFunc(collections.OfApp(), isLocal),
		forgetUnsent: forgetUnsent,
		shownCommit:  opening.LastCommit,
	}
}

// onStoreInfo takes what a store says of itself, each time that it answers a ping. It returns an
// error if this page may not use that store.
func (h *storeHealth) onStoreInfo(storeName string, info wire.StoreInfo) error {
	if err := info.CheckVersion(h.opening.AppVersion); err != nil {
		return err
	}
	if info.Memory && !h.opening.Memory {
		return fault.New(fault.StorageUnavailable, "the browser gives this site no file system, and another tab keeps the database in memory; allow that with fallback: 'memory'")
	}
	isFirstMeeting := h.storeName == ""
	if isFirstMeeting && h.pageHasLostItsStore(storeName) {
		h.info.Memory = info.Memory
		h.noteLoss(h.opening.Unsent)
		h.forgetUnsent()
	}
	isNewSalvage := info.Loss.Code != "" && (storeName != h.storeName || info.Loss != h.info.Loss)
	if isNewSalvage {
		// Show the store's own report, because it knows what was saved.
		h.forgetLoss()
	}
	h.storeName = storeName
	h.info = info
	h.publish()
	return nil
}

// pageHasLostItsStore reports whether the store of an earlier runtime is gone, or an earlier loss is still reported.
func (h *storeHealth) pageHasLostItsStore(present string) bool {
	earlier := h.opening.Store
	return earlier != "" && (earlier != present || h.opening.Lost)
}

// noteLoss is given the count of unsent writes that went with a store.
func (h *storeHealth) noteLoss(unsent int) {
	h.lostWrites += unsent
	cause := "the database file was cleared or replaced"
	if h.info.Memory {
		cause = "the database was in the memory of a tab that has gone"
	}
	lost := fmt.Sprint(h.lostWrites, " unsent writes")
	if h.hasLocalRows {
		lost += " and the rows of local collections"
	}
	h.loss = fault.From(fault.New(fault.StoreLost, "%s, and is being synced afresh; %s went with it", cause, lost))
}

func (h *storeHealth) forgetLoss() {
	h.loss = fault.Error{}
	h.lostWrites = 0
}

// clearLoss ends this tab's report of a loss.
func (h *storeHealth) clearLoss() {
	h.forgetLoss()
	h.publish()
}

// acknowledgeLoss also ends the store's own report, which all tabs show.
func (h *storeHealth) acknowledgeLoss() {
	h.clearLoss()
	if h.info.Loss.Code != "" {
		h.env.Link.Call(&wire.AcknowledgeLoss{}, func(*wire.Reply, error) {})
	}
}

// report tells the page what is wrong with the store, or with nil that nothing is.
func (h *storeHealth) report(err error) {
	h.trouble = fault.From(err)
	h.publish()
}

func (h *storeHealth) publish() {
	next := page.Store{Store: h.storeName, Memory: h.info.Memory, Error: cmp.Or(h.trouble, h.loss, h.info.Loss)}
	if next != h.shown {
		h.shown = next
		h.env.Page.Emit(&next)
	}
}

// publishLastCommit follows anything else that the page is told with how far the store had got. A
// runtime that takes this one's place can then tell whether the file has gone back since.
func (h *storeHealth) publishLastCommit() {
	last := h.env.Link.LastCommit()
	if h.env.Page.HasEvents() && last != h.shownCommit {
		h.shownCommit = last
		h.env.Page.Emit(&page.LastCommit{Commit: last})
	}
}

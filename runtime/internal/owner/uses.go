package owner

import (
	"slices"

	"github.com/tabstep/tabstep/internal/wait"
	"github.com/tabstep/tabstep/internal/wire"
)

// leaseRenewals is how many of a tab's renewals may be missed before it is taken to be gone.
const leaseRenewals = 3

// tabUses holds what each tab has last said that it needs of one collection.
type tabUses struct {
	clock  *wait.Clock
	leases []*lease
	// changes counts the times that the needs have changed.
	changes int
}

// A lease is one tab's [wire.Uses], until its timer runs out.
type lease struct {
	uses   wire.Uses
	expiry *wait.Timer
}

// take returns the partitions whose statuses the tab should be told: those that are new to it or, at a renewal, all.
func (u *tabUses) take(m *wire.Uses) (unanswered []string) {
	var before wire.Uses
	if i := slices.IndexFunc(u.leases, func(l *lease) bool { return l.uses.Tab == m.Tab }); i >= 0 {
		before = u.leases[i].uses
		if m.Count <= before.Count {
			return nil
		}
		u.leases[i].expiry.Stop()
		u.leases = slices.Delete(u.leases, i, i+1)
	}
	taken := &lease{uses: *m}
	u.leases = append(u.leases, taken)
	taken.expiry = u.clock.After(leaseRenewals*wire.UsesRenewal, func() {
		u.leases = slices.DeleteFunc(u.leases, func(l *lease) bool { return l == taken })
		u.changes++
	})
	if slices.Equal(m.Partitions, before.Partitions) {
		return m.Partitions
	}
	u.changes++
	return slices.DeleteFunc(slices.Clone(m.Partitions), func(name string) bool { return slices.Contains(before.Partitions, name) })
}

// partitions names those that the tabs need. A name may repeat.
func (u *tabUses) partitions() (names []string) {
	for _, l := range u.leases {
		names = append(names, l.uses.Partitions...)
	}
	return names
}

func (u *tabUses) showAnyRow() bool {
	return slices.ContainsFunc(u.leases, func(l *lease) bool { return l.uses.ShowsAnyRow })
}

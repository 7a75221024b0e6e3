package runtime

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/store"
	"github.com/tabstep/tabstep/internal/store/disk"
)

func TestAnOutcomeFollowsAWriteIntoASalvagedFile(t *testing.T) {
	const before, after = 3, 4
	for name, want := range map[string]fault.Code{"salvaged": fault.WriteDiscarded, "cleared": fault.StoreLost} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, nil)
			file, wal := &disk.Memory{}, &disk.Memory{}
			p.lead(store.Config{Disk: disk.New(file, wal, &disk.Memory{}), Term: "first"})
			p.command(opening(page.Collection{Spec: items}))
			p.command(inserting(2, "w", "1"))
			p.command(&page.AwaitConfirmed{Call: page.Call{ID: before}, Write: "w", Store: "first"})
			require.Equal(t, map[uint64]fault.Code{1: "", 2: ""}, p.done)

			next := store.Config{Disk: emptyDisk(), Term: "second"}
			if name == "salvaged" {
				next.Remains = &store.Remains{Database: file, WAL: wal}
			}
			p.lead(next)
			p.command(&page.AwaitConfirmed{Call: page.Call{ID: after}, Write: "w", Store: "first"})
			p.command(&page.Discard{Call: page.Call{ID: 5}, Write: "w"})
			assert.Equal(t, want, p.done[before])
			assert.Equal(t, want, p.done[after])
		})
	}
}

func TestANewRuntimeKeepsTheNameOfAFileThatWentBack(t *testing.T) {
	p := newPair(t, nil)
	file, wal := &disk.Memory{}, &disk.Memory{}
	p.lead(store.Config{Disk: disk.New(file, wal, &disk.Memory{}), Term: "first"})
	p.command(opening(page.Collection{Spec: items}))
	earlier := disk.New(&disk.Memory{Data: slices.Clone(file.Data)}, &disk.Memory{Data: slices.Clone(wal.Data)}, &disk.Memory{})
	p.command(inserting(2, "w", "1"))
	p.lead(store.Config{Disk: earlier, Term: "second"})
	require.Equal(t, fault.StoreLost, p.health.Error.Code)
	p.command(&page.Retry{})

	p.startRuntime("after the crash")
	again := opening(page.Collection{Spec: items})
	again.Store = p.health.Store
	p.command(again)
	p.command(&page.AwaitAccepted{Call: page.Call{ID: 3}, Write: "w", Store: "first"})
	assert.Empty(t, p.health.Error.Code, "the loss was acknowledged")
	assert.Equal(t, fault.StoreLost, p.done[3])
}

func TestATxidIsAwaitedAcrossANewFileThatCannotYetBeDeclaredTo(t *testing.T) {
	const awaited = 2
	p := newPair(t, nil)
	p.lead(store.Config{Disk: emptyDisk(), Term: "first"})
	p.command(opening(page.Collection{Spec: items}))
	wal := &fullHandle{}
	next, err := store.Open(store.Config{Disk: disk.New(&disk.Memory{}, wal, &disk.Memory{}), Term: "second", Limits: store.DefaultLimits})
	require.NoError(t, err)
	t.Cleanup(next.Close)
	wal.isFull = true
	p.store = next
	p.tab.Receive(next.Announcement().Data)
	p.run()
	require.Equal(t, fault.StorageFailed, p.health.Error.Code)

	p.command(&page.AwaitTxid{Call: page.Call{ID: awaited}, Collection: "items", Txid: 7})
	assert.NotContains(t, p.done, uint64(awaited))
}

// A fullHandle is a file that can be made to refuse writes.
type fullHandle struct {
	disk.Memory
	isFull bool
}

func (h *fullHandle) Write(data []byte, at int64) (int, error) {
	if h.isFull {
		return 0, errors.New("no room")
	}
	return h.Memory.Write(data, at)
}

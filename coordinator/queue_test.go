package coordinator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/wire"
)

func (h *harness) push(seq uint64, parts ...wire.Part) {
	h.queue.push(*notice(seq, parts...), seq, false)
}

func TestChangedRowsNeedNoGate(t *testing.T) {
	h := newHarness(t)
	h.gates["todos"].Reserve()
	h.push(1, part("undeclared", wire.Reloaded), part("todos", wire.Changed))
	assert.Equal(t, []string{"todos 1"}, h.takeLog())
}

// M1, T4
func TestANoticeWaitsWholeAndHoldsUpOnlyThoseThatShareACollection(t *testing.T) {
	h := newHarness(t)
	turn := h.gates["todos"].Reserve()
	h.push(1, part("todos", wire.Reloaded), part("notes", wire.Changed), part("outbox", wire.Changed))
	h.push(2, part("notes", wire.Changed))
	h.push(3, part("tags", wire.Changed), part("outbox", wire.Changed))
	h.push(4, part("todos", wire.WasReset))
	assert.Equal(t, []string{"outbox 1", "tags 3", "outbox 3"}, h.takeLog())

	turn.Leave()
	assert.Equal(t, []string{"todos 1", "notes 1", "todos 4", "notes 2", "hydrate todos"}, h.takeLog())
}

func TestTheQueueKnowsAtWhichGateACommitIsHeldUp(t *testing.T) {
	h := newHarness(t)
	h.push(1, part("todos", wire.Reloaded), part("notes", wire.Changed))
	h.push(2, part("notes", wire.Changed), part("tags", wire.Changed))
	assert.True(t, h.queue.WaitsAt("tags", 2, h.gates["todos"]))
	assert.False(t, h.queue.WaitsAt("tags", 1, h.gates["todos"]))
	assert.False(t, h.queue.WaitsAt("tags", 2, h.gates["notes"]))
}

func TestDroppedNoticesAreNeverApplied(t *testing.T) {
	h := newHarness(t)
	h.push(5, part("todos", wire.Reloaded))
	h.queue.Drop()
	h.push(1, part("todos", wire.Changed))
	h.gates["todos"].Advance()
	assert.Equal(t, []string{"todos 1"}, h.takeLog())
}

package runtime

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
)

func TestTheTimelineIsSentOnlyWhileItIsFollowed(t *testing.T) {
	tab := New(Config{ID: "tab"})
	tab.Command(opening(page.Collection{Spec: items}))
	heard := func() []page.Event {
		tab.Flush()
		tab.database.collections.Named("items").NoteNotice(7, wire.Part{Effect: wire.Reloaded})
		return tab.Flush().Page
	}

	assert.Empty(t, heard())
	tab.Command(&page.FollowTimeline{ID: 2})
	assert.Equal(t, []page.Event{&page.Result{ID: 2, Rows: []byte(`[[0,"items","reload",7,0]]`)}}, heard())
	tab.Command(&page.Cancel{ID: 2})
	assert.Empty(t, heard())
}

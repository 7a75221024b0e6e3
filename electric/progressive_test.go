package electric

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wire"
)

func progressive(settings *Settings) { settings.Mode = "progressive" }

// loading reports whether the whole shape is being asked for.
func (r *rig) loading() bool {
	for _, asked := range r.requests {
		if strings.Contains(asked.URL, "offset=-1") {
			return true
		}
	}
	return false
}

func TestAProgressiveLoadWaits(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"for its head start at most": func(r *rig) {
			r.pass(limits.HeadStart - time.Millisecond)
			require.False(r, r.loading())
			r.pass(time.Millisecond)
		},
		"until subsets are refused": func(r *rig) { r.request().hear(canned{Status: 400}) },
		"until its first subset has ended": func(r *rig) {
			r.source.subsets.fetch(query.Query{Filter: query.Filter{Op: query.And}, Limit: query.NoLimit}, func(query.Query, error) {})
			require.False(r, r.loading())
			r.requests[1].hear(canned{Status: 500})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, wire.State{}, progressive)
			require.False(t, r.loading())
			end(r)
			r.settle()
			require.True(t, r.loading())
		})
	}
}

func TestTheLogOfChangesIsFollowedDuringAProgressiveLoad(t *testing.T) {
	r := start(t, wire.State{}, progressive)
	find := func(changesOnly bool) *request {
		for _, asked := range r.requests {
			if strings.Contains(asked.URL, "changes_only") == changesOnly {
				return asked
			}
		}
		return nil
	}
	find(true).hear(served("C/10_0", upToDate))
	r.settle()
	r.pass(limits.HeadStart)
	r.slow = true
	for n := 1; n <= 3; n++ {
		find(false).hear(served(fmt.Sprintf("H/0_%d", n), changes(fmt.Sprintf("+%d +%d +%d", 3*n, 3*n+1, 3*n+2))))
		r.settle()
	}
	find(true).hear(served("C/20_0", changes("+1@20_0!"), upToDate))
	r.settle()
	require.Greater(t, len(r.unanswered), 2)
	require.NotNil(t, find(true))
}

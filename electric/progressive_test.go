package electric

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/wire"
)

func progressive(settings *wire.Electric) { settings.Mode = "progressive" }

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
		"until subsets are refused": func(r *rig) { r.request().hear(Response{Status: 400}) },
		"until its first subset has ended": func(r *rig) {
			r.source.subsets.fetch(query.Query{Filter: query.Filter{Op: query.And}, Limit: query.NoLimit}, func(error) {})
			require.False(r, r.loading())
			r.requests[1].hear(Response{Status: 500})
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

package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/internal/wire"
)

func TestAQueryWalksTheIndexOfItsFirstTermWhateverItsLimit(t *testing.T) {
	for _, key := range []string{"int4", "uuid"} {
		c := connect(t, memoryDisk(), DefaultLimits)
		spec := tableOf("items", "id "+key+", rank int4, title text, status text, note text?")
		spec.Indexes = [][]string{{"rank"}}
		c.declare(spec)
		for _, limit := range []int{1, 17, 21, 66, 1016} {
			options := fmt.Sprintf(`{"orderBy": [{"column": "rank", "descending": true}, {"column": "title"}], "limit": %d}`, limit)
			plan := strings.Join(c.must(&wire.Explain{Select: *c.selecting("", options)}).Result.Rows, "\n")
			assert.Contains(t, plan, "USING INDEX", "%s, limit %d", key, limit)
			assert.NotContains(t, plan, "B-TREE FOR ORDER BY", "%s, limit %d", key, limit)
		}
	}
}

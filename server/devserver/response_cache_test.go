package devserver

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestResponseCacheForgetsTheOldest(t *testing.T) {
	for name, tc := range map[string]struct{ responses, bodyBytes int }{
		"too many":  {maxCachedResponses + 1, 1},
		"too large": {3, maxCachedBodyBytes / 2},
	} {
		t.Run(name, func(t *testing.T) {
			var cache responseCache
			resp := response{body: make([]byte, tc.bodyBytes)}
			for i := range tc.responses {
				cache.add(strconv.Itoa(i), resp)
			}
			for i := range tc.responses {
				_, found := cache.find(strconv.Itoa(i))
				assert.Equal(t, i > 0, found, "response %d", i)
			}
		})
	}
}

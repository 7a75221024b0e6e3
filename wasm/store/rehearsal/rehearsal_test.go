package rehearsal

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The worker ignores a failure, which would only leave code uncompiled. So nothing else would show one.
func TestTheStoreTakesEveryRequest(t *testing.T) {
	require.NoError(t, Run())
}

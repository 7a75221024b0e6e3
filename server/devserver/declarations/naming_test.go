package declarations

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCamelCase(t *testing.T) {
	for serverName, want := range map[string]string{
		"list_id": "listId", "a_b_c": "aBC", "is_a_task": "isATask", "line_2": "line2", "größe_ändern": "größeÄndern",
		"userId": "userId", "_rank": "_rank", "a__b": "a__b", "end_": "end_", "billing.due_dates": "billing.dueDates",
	} {
		assert.Equal(t, want, CamelCase(serverName))
	}
}

package declarations

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSingular(t *testing.T) {
	for plural, want := range map[string]string{
		"users": "user", "companies": "company", "addresses": "address", "statuses": "status", "boxes": "box",
		"batches": "batch", "houses": "house", "status": "status", "access": "access", "people": "people", "s": "s",
	} {
		assert.Equal(t, want, singular(plural))
	}
}

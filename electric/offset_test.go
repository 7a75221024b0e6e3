package electric

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// An offset that is believed becomes the stored cursor, and goes back to the server.
func FuzzOffset(f *testing.F) {
	for _, seed := range []string{"0_0", "0_inf", "9120_2", "-1", "now", "inf_0", "1_2_3", "+1_2", "18446744073709551616_0"} {
		f.Add(seed)
	}
	form, short := regexp.MustCompile(`^[0-9]+_([0-9]+|inf)$`), regexp.MustCompile(`^[0-9]{1,19}_([0-9]{1,19}|inf)$`)
	f.Fuzz(func(t *testing.T, text string) {
		if parseOffset(text) != nil {
			require.Regexp(t, form, text)
		} else {
			require.NotRegexp(t, short, text)
		}
	})
}

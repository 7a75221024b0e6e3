package electric

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A CDN keys its cache by the address, so that must stay as earlier releases spelt it.
func TestParamsAreEncodedAsTheStandardLibraryWould(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	rapid.Check(t, func(t *rapid.T) {
		params := rapid.MapOf(text, rapid.SliceOf(text)).Draw(t, "params")
		require.Equal(t, url.Values(params).Encode(), queryParams(params).encode())
	})
}

func TestAnHTTPDateIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := time.Unix(rapid.Int64Range(0, 1<<33).Draw(t, "seconds"), 0).UTC()
		got, ok := parseHTTPDate(want.Format(http.TimeFormat))
		require.True(t, ok)
		require.Equal(t, want, got)
	})
	for _, text := range []string{"", "soon", "Sun, 06 Nix 1994 08:49:37 GMT", "Sun, xx Nov 1994 08:49:37 GMT"} {
		_, ok := parseHTTPDate(text)
		require.False(t, ok, text)
	}
}

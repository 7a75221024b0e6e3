package native

import (
	"bufio"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience only bounds how long a failure takes to show.
const patience = 30 * time.Second

var jwtSecret = strings.Repeat("k", 32)

func settingsFor(electricURL string) map[string]string {
	return map[string]string{
		"ELECTRIC_URL": electricURL, "ELECTRIC_SECRET": "secret",
		"JWT_SECRET": jwtSecret, "SHAPES": `{"notes": {"table": "notes"}}`,
	}
}

// start serves the proxy in front of electric, and returns a request for its shape.
func start(t *testing.T, electric http.HandlerFunc) *http.Request {
	upstream := httptest.NewServer(electric)
	t.Cleanup(func() {
		upstream.CloseClientConnections()
		upstream.Close()
	})
	address := listen(t, settingsFor(upstream.URL))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return shapeRequest(t, address).WithContext(ctx)
}

// listen serves the proxy until the test ends, and returns its address.
func listen(t *testing.T, settings map[string]string) string {
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer out.Close()
		ended <- serve(t.Context(), "127.0.0.1:0", func(name string) string { return settings[name] }, out)
	}()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "proxy listening on "))
}

func shapeRequest(t *testing.T, address string) *http.Request {
	claims := jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address+"/shapes/notes", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

func TestEventsAreNotHeldBack(t *testing.T) {
	events := make(chan string, 1)
	defer close(events)
	response, err := http.DefaultClient.Do(start(t, func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		for event := range events {
			_, _ = io.WriteString(w, event)
			w.(http.Flusher).Flush()
		}
	}))
	require.NoError(t, err)
	defer response.Body.Close()

	lines := bufio.NewReader(response.Body)
	for _, event := range []string{"data: 1\n", "data: 2\n"} {
		events <- event
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, event, line)
	}
}

func TestAPollEndsWhenItsClientLeaves(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	ended := make(chan struct{})
	request := start(t, func(_ http.ResponseWriter, r *http.Request) {
		leave()
		<-r.Context().Done()
		close(ended)
	})
	_, err := http.DefaultClient.Do(request.WithContext(ctx)) //nolint:bodyclose // There is no response.
	require.ErrorIs(t, err, context.Canceled)
	select {
	case <-ended:
	case <-request.Context().Done():
		t.Fatal("the poll is still waiting at Electric")
	}
}

func TestBodies(t *testing.T) {
	for name, c := range map[string]struct {
		electric http.HandlerFunc
		want     error
	}{
		"compressed": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			compressed := gzip.NewWriter(w)
			_, _ = io.WriteString(compressed, "[]")
			_ = compressed.Close()
		}, nil},
		"cut short": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "[]")
		}, io.ErrUnexpectedEOF},
	} {
		t.Run(name, func(t *testing.T) {
			response, err := http.DefaultClient.Do(start(t, c.electric))
			require.NoError(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			assert.ErrorIs(t, err, c.want)
			assert.Equal(t, "[]", string(body))
		})
	}
}

func TestWrongSettingsStopTheStart(t *testing.T) {
	var out strings.Builder
	err := serve(t.Context(), "127.0.0.1:0", func(string) string { return "" }, &out)
	assert.ErrorContains(t, err, "ELECTRIC_URL")
	assert.Empty(t, out.String())
}

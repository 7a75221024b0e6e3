package native

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/proxy"
)

// pipeListener accepts connections in memory, where synctest's clock can pass an hour at once.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	connection, open := <-l
	if !open {
		return nil, net.ErrClosed
	}
	return connection, nil
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// connect runs the server until the test ends, and sends all of the transport's requests to it.
func connect(t *testing.T, transport *http.Transport, server *http.Server) {
	listener := make(pipeListener)
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		listener <- far
		return near, nil
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

func TestASlowAnswerIsNotCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pause := func(r *http.Request) {
			select {
			case <-time.After(time.Hour):
			case <-r.Context().Done():
			}
		}
		electric := func(w http.ResponseWriter, r *http.Request) {
			pause(r)
			_, _ = io.WriteString(w, "[")
			w.(http.Flusher).Flush()
			pause(r)
			_, _ = io.WriteString(w, "]")
		}
		toElectric := newTransport()
		connect(t, toElectric, &http.Server{Handler: http.HandlerFunc(electric)})
		settings := settingsFor("http://127.0.0.1")
		handler, err := proxy.New(func(name string) string { return settings[name] }, toElectric)
		require.NoError(t, err)
		toProxy := &http.Transport{}
		connect(t, toProxy, newServer(handler))

		response, err := toProxy.RoundTrip(shapeRequest(t, "http://127.0.0.1"))
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Equal(t, "[]", string(body))
	})
}

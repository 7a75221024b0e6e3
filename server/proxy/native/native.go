// Package native is the proxy as an ordinary server. It owns the listener and shutdown,
// and takes its settings from the environment; see docs/reference/proxy.md.
package native

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tabstep/tabstep/server/proxy"
)

// Main serves until the process is interrupted.
func Main() {
	address := flag.String("listen", "127.0.0.1:8787", "`address` to serve plain HTTP on; port 0 picks a free one")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; settings come from the environment", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(ctx, *address, os.Getenv, os.Stdout)
	stop()
	if err != nil {
		log.Fatalf("the proxy cannot run:\n%v", err)
	}
}

// newTransport avoids the default transport, which would show the secret to whatever HTTP_PROXY names.
//
// An answer has no deadline: Electric reads a subset whole before its first byte, and a poll lasts
// as long as Electric is set to hold it. The dialer's TCP keep-alives find a peer that has vanished.
func newTransport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		// One change answers many polls at once, and each of them asks again.
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     30 * time.Second,
	}
}

func newServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
}

// serve runs the proxy until ctx ends.
func serve(ctx context.Context, address string, getenv func(string) string, out io.Writer) error {
	handler, err := proxy.New(getenv, newTransport())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "proxy listening on http://%s\n", listener.Addr())

	server := newServer(handler)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// Clients resume from their offsets, so nothing is gained by waiting for their polls.
		return server.Close()
	}
}

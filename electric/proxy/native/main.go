// Command native is the proxy as an ordinary server. It owns the listener and shutdown,
// and takes its settings from the environment; see docs/proxy.md.
package main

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

	"github.com/tabstep/tabstep/electric/proxy"
)

func main() {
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

// serve returns when ctx ends.
func serve(ctx context.Context, address string, getenv func(string) string, out io.Writer) error {
	// Not the default transport, which would show the secret to whatever HTTP_PROXY names.
	handler, err := proxy.New(getenv, &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		// Well above a long poll. Bodies have no deadline, as they may be event streams.
		ResponseHeaderTimeout: 2 * time.Minute,
		// One change answers many polls at once, and each of them asks again.
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     30 * time.Second,
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "proxy listening on http://%s\n", listener.Addr())

	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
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

// Command tabstep-dev serves Electric's shape protocol from an SQLite file or
// from Postgres, on loopback only, and prints declarations for Postgres's tables. It
// owns flags, the listener and shutdown; see docs/reference/dev-server.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/tabstep/tabstep/server/devserver"
)

type options struct {
	devserver.Config
	port, demo int
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "schema" {
		os.Exit(runSchemaCommand(context.Background(), os.Args[2:], os.Stdout, os.Stderr))
	}
	var opts options
	flag.StringVar(&opts.File, "db", "", "SQLite `file` for tables and shape logs (default: a temporary file, removed on exit)")
	flag.IntVar(&opts.port, "port", 3000, "port on 127.0.0.1; 0 picks a free one")
	flag.StringVar(&opts.StaticDir, "static", "", "`directory` to serve at /")
	flag.IntVar(&opts.demo, "demo", 0, "create the tables issues, users and comments, with `n` generated issues, unless issues exists")
	flag.IntVar(&opts.ChunkBytes, "chunk-bytes", devserver.DefaultChunkBytes, "size at which a response's chunk closes")
	flag.DurationVar(&opts.PollTimeout, "poll-timeout", devserver.DefaultPollTimeout, "how long a live request waits")
	flag.DurationVar(&opts.SSEDuration, "sse-duration", devserver.DefaultSSEDuration, "how long an SSE stream stays open")
	flag.StringVar(&opts.Secret, "secret", "", "`value` that shape requests must give as their secret parameter")
	flag.BoolVar(&opts.RejectMissing, "reject-missing", false, "reject an uploaded update of a row that is gone, which otherwise changes nothing")
	flag.StringVar(&opts.Postgres, "postgres", "", "serve the tables of the database at `url`; this creates the publication "+
		"tabstep_dev there, adds each requested table to it and sets that table's REPLICA IDENTITY to FULL")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: tabstep-dev [flags]\n       "+schemaUsage+"\n\nFlags of the server:\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	opts.Notices = os.Stderr
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "tabstep-dev: unexpected argument %q; see --help\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tabstep-dev:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, opts options, out io.Writer) (err error) {
	if opts.Postgres != "" && (opts.File != "" || opts.demo != 0) {
		return errors.New("--postgres cannot be combined with --db or --demo: its rows are in Postgres, and its logs end with the process")
	}
	// Listen first, so that a port in use is reported before the demo data is seeded, which can take long.
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(opts.port)))
	if err != nil {
		return fmt.Errorf("%w; choose another --port", err)
	}
	defer listener.Close()

	if opts.File == "" {
		dir, err := os.MkdirTemp("", "tabstep-dev-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		opts.File = filepath.Join(dir, "dev.db")
	}
	handler, err := devserver.Open(ctx, opts.Config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, handler.Close()) }()

	// Connections are closed rather than drained: polls and held requests would
	// never end, and a client of this protocol resumes from any point.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() {
		_ = server.Close()
		_ = handler.Close()
	})()

	if opts.demo != 0 {
		err = handler.EnsureDemo(opts.demo)
	}
	if err == nil {
		fmt.Fprintf(out, "tabstep-dev listening on http://%s\n", listener.Addr())
		err = server.Serve(listener)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

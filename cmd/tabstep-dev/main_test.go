package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

// tablesServed runs the command once and returns what GET /dev/tables said.
func tablesServed(t *testing.T, file string, demo int) string {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer out.Close()
		ended <- run(ctx, options{Config: devserver.Config{File: file, ChunkBytes: 1000, PollTimeout: time.Second}, demo: demo}, out)
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^tabstep-dev listening on http://127\.0\.0\.1:\d+\n$`, line)

	response, err := http.Get(strings.Fields(line)[3] + "/dev/tables")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	stop()
	require.NoError(t, <-ended)
	return string(body)
}

func TestTemporaryFileIsRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	assert.JSONEq(t, `[]`, tablesServed(t, "", 0))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestDemoKeepsAnExistingTable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "dev.db")
	first := tablesServed(t, file, 7)
	assert.Regexp(t, `"comments".*"issues".*"rows":7}.*"users".*"rows":200}`, first)
	assert.Equal(t, first, tablesServed(t, file, 9))
}

func TestBadSettings(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, spoil := range map[string]func(*options){
		"--port":             func(opts *options) { opts.port = 70000 },
		"number of rows":     func(opts *options) { opts.demo = -1 },
		"chunk size":         func(opts *options) { opts.ChunkBytes = 0 },
		"poll timeout":       func(opts *options) { opts.PollTimeout = 0 },
		"SSE duration":       func(opts *options) { opts.SSEDuration = -1 },
		"--db or --demo":     func(opts *options) { opts.Postgres, opts.demo = "unused", 1 },
		"--postgres: ":       func(opts *options) { opts.Postgres = "postgres://%" },
		"is not a directory": func(opts *options) { opts.StaticDir = missing },
		"cannot open":        func(opts *options) { opts.File = filepath.Join(missing, "dev.db") },
	} {
		opts := options{Config: devserver.Config{ChunkBytes: 1, PollTimeout: time.Second}}
		spoil(&opts)
		assert.ErrorContains(t, run(t.Context(), opts, io.Discard), want)
	}
}

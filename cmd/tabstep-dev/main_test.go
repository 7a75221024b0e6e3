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
		"--port":             func(o *options) { o.port = 70000 },
		"number of rows":     func(o *options) { o.demo = -1 },
		"chunk size":         func(o *options) { o.ChunkBytes = 0 },
		"poll timeout":       func(o *options) { o.PollTimeout = 0 },
		"SSE duration":       func(o *options) { o.SSEDuration = -1 },
		"--db or --demo":     func(o *options) { o.Postgres, o.demo = "unused", 1 },
		"--postgres: ":       func(o *options) { o.Postgres = "postgres://%" },
		"is not a directory": func(o *options) { o.StaticDir = missing },
		"cannot open":        func(o *options) { o.File = filepath.Join(missing, "dev.db") },
	} {
		o := options{Config: devserver.Config{ChunkBytes: 1, PollTimeout: time.Second}}
		spoil(&o)
		assert.ErrorContains(t, run(t.Context(), o, io.Discard), want)
	}
}

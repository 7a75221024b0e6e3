package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func runSchema(t *testing.T, args ...string) (code int, out, errs string) {
	t.Helper()
	var stdout, stderr strings.Builder
	code = runSchemaCommand(t.Context(), args, &stdout, &stderr)
	return code, stdout.String(), stderr.String()
}

func TestSchemaKeepsThePasswordOfABadURL(t *testing.T) {
	for args, want := range map[string]string{
		"":                                 "needs --postgres",
		"postgres://me:hush@127.0.0.1/app": "takes only flags",
		"--postgress=postgres://me:hush@127.0.0.1/app":       "not defined",
		"--postgres postgres://me:hush%zz@127.0.0.1/app":     "percent-encode",
		"--postgres postgres://me:x@hush@127.0.0.1/app":      "percent-encode",
		"--postgres postgres://me:1/hush@127.0.0.1/app":      "percent-encode",
		"--postgres postgres://me:hush@127.0.0.1:port/app":   "check its port",
		"--postgres jdbc:postgresql://me:hush@127.0.0.1?a=b": "takes a URL",
	} {
		code, out, errs := runSchema(t, strings.Fields(args)...)
		assert.NotZero(t, code, args)
		assert.Empty(t, out, args)
		assert.Contains(t, errs, want, args)
		assert.NotContains(t, errs, "hush", args)
	}
}

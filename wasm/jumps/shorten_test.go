package main

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// function is a body with no locals and three blocks, numbered 0, 1 and 2, around the code of each.
func function(t *testing.T, blocks ...string) []byte {
	const head = "00 0340 0240 0240 0240 2000 0e02000102"
	body, err := hex.DecodeString(strings.ReplaceAll(head+"0b"+strings.Join(blocks, "0b")+"0b 00 0b", " ", ""))
	require.NoError(t, err)
	return body
}

func TestShorten(t *testing.T) {
	for name, c := range map[string]struct{ before, after []string }{
		"to the next block":    {[]string{"4101 2100 0c02", "", ""}, []string{"0c00", "", ""}},
		"past a block":         {[]string{"4102 2100 0c02", "", ""}, []string{"0c01", "", ""}},
		"to the default":       {[]string{"41ff00 2100 0c02", "", ""}, []string{"0c01", "", ""}},
		"under a condition":    {[]string{"2001 0440 4102 2100 0c03 0b", "", ""}, []string{"2001 0d01", "", ""}},
		"beside a call":        {[]string{"4102 2100 0c02", "2100 4100 2000 110000", ""}, []string{"0c01", "2100 4100 2000 110000", ""}},
		"backwards":            {before: []string{"", "4100 2100 0c01", ""}},
		"to its own start":     {before: []string{"", "4101 2100 0c01", ""}},
		"backwards, nested":    {before: []string{"", "", "0240 0240 4101 2100 0c02 0b 0b"}},
		"not to the loop":      {before: []string{"4102 2100 0c00", "", ""}},
		"with a second reader": {before: []string{"4102 2100 0c02", "", "2000 1a"}},
		"with an unknown op":   {before: []string{"4102 2100 0c02", "", "fd0c"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.after == nil {
				c.after = c.before
			}
			assert.Equal(t, function(t, c.after...), shorten(function(t, c.before...)))
		})
	}
}

// module has the given bodies as its functions.
func module(bodies ...[]byte) []byte {
	code := []byte{byte(len(bodies))}
	for _, body := range bodies {
		code = appendSized(code, body)
	}
	out := appendSized([]byte(header+"\x01"), []byte("types"))
	out = appendSized(append(out, codeSection), code)
	return appendSized(append(out, 11), []byte("data"))
}

func TestAModuleThatIsMostlyUnknownIsRefusedAndLeftAsItWas(t *testing.T) {
	known, unknown := function(t, "4101 2100 0c02", "", ""), function(t, "4102 2100 0c02", "", "fd0c")
	path := filepath.Join(t.TempDir(), "module.wasm")
	require.NoError(t, os.WriteFile(path, module(known, unknown, unknown), 0o600))
	require.ErrorContains(t, rewriteFile(path), "only 1 of 3 functions")
	left, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, module(known, unknown, unknown), left)

	require.NoError(t, os.WriteFile(path, module(known, known, unknown), 0o600))
	require.NoError(t, rewriteFile(path))
}

func TestRewriteChangesOnlyTheCode(t *testing.T) {
	before := module(function(t, "4101 2100 0c02", "", ""))
	after, _, err := rewrite(before)
	require.NoError(t, err)
	assert.Equal(t, module(function(t, "0c00", "", "")), after)

	_, _, err = rewrite(before[:len(before)-1])
	require.ErrorContains(t, err, "cut short")
	_, _, err = rewrite([]byte("text"))
	require.ErrorContains(t, err, "not a WebAssembly module")
}

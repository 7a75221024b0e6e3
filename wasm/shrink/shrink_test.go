package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// randomFunctions writes functions whose blocks jump anywhere, so that their loops nest, overlap and are entered in the middle.
func randomFunctions(count int) string {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var text strings.Builder
	text.WriteString("package main\n\nvar randomFunctions = []func(uint64) uint64{\n")
	for range count {
		blocks := 2 + random.IntN(12)
		text.WriteString("func(x uint64) uint64 {\nfuel, list, onHeap := 60, make([]uint64, 31), new(uint64)\nescaped, list[0] = onHeap, x\n")
		for b := range blocks {
			fmt.Fprintf(&text, "b%d:\nif fuel--; fuel < 0 { return x + *onHeap }\nx = x*6364136223846793005 + %d\n", b, b)
			text.WriteString(pick("", "", "", "interrupt()\n", "*onHeap += x\n", "list[x>>59] ^= x\n", "for i := range x>>62 { x += list[i] }\n"))
			kind := pick("int64", "uint64", "int32", "uint32")
			compare := pick("<", "<=", ">", ">=", "==", "!=")
			fmt.Fprintf(&text, "if %[1]s(int64(x)>>62) %[2]s %[1]s(int64(x<<7)>>62) { goto b%[3]d }\n", kind, compare, random.IntN(blocks))
			// Go refuses a label that nothing uses.
			fmt.Fprintf(&text, "if false { goto b%d }\n", b)
		}
		text.WriteString("return x + *onHeap\n},\n")
	}
	text.WriteString("}\n\nvar escaped *uint64\n")
	return text.String()
}

func buildSample(t *testing.T) string {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/sample")))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "random.go"), []byte(randomFunctions(200)), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go.mod"), []byte("module sample\ngo 1.26\n"), 0o600))
	path := filepath.Join(folder, "sample.wasm")
	build := func(constant int64) {
		text := fmt.Sprint("package main\nconst nearPassConstant = ", constant)
		require.NoError(t, os.WriteFile(filepath.Join(folder, "constant.go"), []byte(text), 0o600))
		command := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path)
		command.Dir = folder
		command.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	build(0)
	address := addressOf(t, path, "main.passConstant")
	build(address + 1000)
	require.Equal(t, address, addressOf(t, path, "main.passConstant"))
	return path
}

func addressOf(t *testing.T, path, name string) int64 {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	m, err := readModule(file)
	require.NoError(t, err)
	all, err := readSymbols(m.memory, len(m.bodies))
	require.NoError(t, err)
	return all.functions[slices.IndexFunc(all.functions, func(s *symbol) bool { return s.name == name })].address
}

func runInNode(t *testing.T, module string) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	run := exec.Command("node", "--stack-size=8192", filepath.Join(strings.TrimSpace(string(root)), "lib/wasm/wasm_exec_node.js"), module)
	// The runtime then overwrites what it frees.
	run.Env = []string{"GODEBUG=clobberfree=1"}
	output, err := run.CombinedOutput()
	require.NoError(t, err, "%.2000s", output)
	return string(output)
}

func TestAShrunkModule(t *testing.T) {
	path := buildSample(t)
	plain, err := os.ReadFile(path)
	require.NoError(t, err)
	expected := runInNode(t, path)
	require.True(t, strings.HasSuffix(expected, "done\n"))
	require.NoError(t, shrinkFile(path))
	shrunk, err := os.ReadFile(path)
	require.NoError(t, err)

	t.Run("prints what the plain one does", func(t *testing.T) {
		assert.Equal(t, expected, runInNode(t, path))
	})
	t.Run("has a fifth less code", func(t *testing.T) {
		codeSize := func(file []byte) int {
			m, err := readModule(file)
			require.NoError(t, err)
			return len(m.encodeBodies())
		}
		assert.Less(t, codeSize(shrunk), codeSize(plain)*4/5)
	})
	t.Run("is refused a second time, and left as it was", func(t *testing.T) {
		require.ErrorContains(t, shrinkFile(path), "functions could be rewritten")
		left, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, shrunk, left)
	})
	t.Run("is not made of a damaged one", func(t *testing.T) {
		_, err := shrink(plain[:len(plain)/2])
		require.ErrorContains(t, err, "cut short")
		_, err = shrink([]byte(strings.ReplaceAll(string(plain), symbolsMagic, "unknown.")))
		require.ErrorContains(t, err, "no table of functions")
		_, err = shrink([]byte("text"))
		require.ErrorContains(t, err, "not a WebAssembly module")
	})
}

package tabstep

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tabstep/tabstep/"

// layers lists the folders in order. Each may import itself and those before it.
var layers = []string{
	"internal/fault", "internal/scan", "internal/tags", "internal/txid",
	"internal/table", "internal/query", "internal/outbox", "internal/wire", "internal/wait",
	"internal/source", "internal/store", "hydration", "coordinator", "electric", "runtime", "server", "wasm", "oracle", "cmd", "electric/proxy", "web",
}

func within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// layerOf returns the place of the innermost layer that holds a file or package, or -1.
func layerOf(name string) int {
	found := -1
	for i, layer := range layers {
		if within(name, layer) && (found < 0 || len(layer) > len(layers[found])) {
			found = i
		}
	}
	return found
}

// sources parses every Go file but the tests, whatever it is built for.
func sources(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "build", "dist", "node_modules", "test-results", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && name != "doc.go":
			files[name], err = parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		}
		return err
	}))
	require.Contains(t, files, "wasm/store/main.go")
	return files
}

// imports maps the paths that a file imports to the names that it gives them.
func imports(file *ast.File) map[string]string {
	paths := map[string]string{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := path.Base(strings.TrimSuffix(imported, "/v2"))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		paths[imported] = name
	}
	return paths
}

func TestImportsPointUp(t *testing.T) {
	importers := map[string][]string{
		module + "internal/store": {"internal/store", "wasm/store", "oracle"},
		"syscall/js":              {"wasm", "server/proxy"},
	}
	for name, file := range sources(t) {
		assert.NotEqual(t, -1, layerOf(name), "%s is in no layer", name)
		for imported := range imports(file) {
			if own, ok := strings.CutPrefix(imported, module); ok {
				assert.LessOrEqual(t, layerOf(own), layerOf(name), "%s imports %s, which is below it", name, own)
			}
			for guarded, allowed := range importers {
				assert.False(t, within(imported, guarded) && !within(name, allowed...), "%s may not import %s", name, imported)
			}
		}
	}
}

func TestTheBrowserModulesStaySmall(t *testing.T) {
	for main, heavy := range map[string][]string{
		"wasm/store":   {"net/http"},
		"wasm/runtime": {"net/http", "github.com/ncruces/go-sqlite3"},
	} {
		list := exec.Command("go", "list", "-deps", "./"+main)
		list.Env, list.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
		out, err := list.Output()
		require.NoError(t, err)
		dependencies := strings.Fields(string(out))
		require.Contains(t, dependencies, module+"internal/wire")
		for _, dependency := range dependencies {
			assert.False(t, within(dependency, heavy...), "%s depends on %s", main, dependency)
		}
	}
}

// impure reports whether a package's member reads the world, so that a seed would
// not replay a history.
func impure(imported, member string) bool {
	switch imported {
	case "time":
		return slices.Contains(strings.Fields("Now Since Until Sleep After AfterFunc Tick NewTimer NewTicker Local"), member)
	case "math/rand/v2":
		return !slices.Contains([]string{"New", "NewPCG", "PCG", "Rand"}, member)
	}
	return within(imported, "context", "crypto/rand", "math/rand", "net/http", "os", "syscall")
}

func TestTheCoreDoesNoIO(t *testing.T) {
	for name, file := range sources(t) {
		if layerOf(name) > layerOf("runtime") {
			continue
		}
		paths := imports(file)
		for node := range ast.Preorder(file) {
			_, starts := node.(*ast.GoStmt)
			assert.False(t, starts, "%s starts a goroutine", name)
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				continue
			}
			for imported, as := range paths {
				if x, ok := selector.X.(*ast.Ident); ok && x.Name == as {
					assert.False(t, impure(imported, selector.Sel.Name), "%s uses %s.%s", name, imported, selector.Sel.Name)
				}
			}
		}
	}
}

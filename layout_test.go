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
	"internal/fault", "internal/scan", "internal/sorting", "internal/tags", "internal/txid",
	"internal/table", "internal/relative", "internal/query", "internal/outbox", "internal/wire", "internal/nested", "internal/page", "internal/wait", "internal/source",

	"internal/store/disk", "internal/store/sqlite", "internal/store/rows", "internal/store/overlay", "internal/store/apply",
	"internal/store/catalog", "internal/store/change", "internal/store/stage", "internal/store/writes", "internal/store/evict",
	"internal/store/reads", "internal/store/appsql", "internal/store/salvage", "internal/store/storetest", "internal/store",

	"hydration", "coordinator",
	"runtime/internal/env", "runtime/internal/collection", "runtime/internal/live", "runtime/internal/owner",
	"runtime/internal/writes", "runtime/internal/preview", "runtime/internal/tabtest", "runtime",

	// Sources come after the runtime, which therefore knows none of them.
	"electric",
	"server", "wasm", "oracle", "cmd", "electric/proxy", "web",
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
	return parseFiles(t, func(name string) bool { return !strings.HasSuffix(name, "_test.go") && name != "doc.go" })
}

func parseFiles(t *testing.T, wanted func(name string) bool) map[string]*ast.File {
	files := map[string]*ast.File{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "build", "dist", "node_modules", "test-results", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == ".go" && wanted(name):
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
		module + "electric":       {"electric", "wasm", "oracle"},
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
		if layerOf(name) > layerOf("electric") {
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

func TestNoConditionHidesAChange(t *testing.T) {
	for name, file := range parseFiles(t, func(string) bool { return true }) {
		for node := range ast.Preorder(file) {
			var header ast.Stmt
			switch statement := node.(type) {
			case *ast.IfStmt:
				header = statement.Init
			case *ast.SwitchStmt:
				header = statement.Init
			}
			assignment, assigns := header.(*ast.AssignStmt)
			onlyDeclares := header == nil || assigns && assignment.Tok == token.DEFINE
			assert.True(t, onlyDeclares, "%s changes something in the header of an if or a switch; give that a line of its own", name)
		}
	}
}

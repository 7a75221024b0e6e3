// Command shrink rewrites modules that Go has built, in place, so that they download, compile and run sooner.
//
// WebAssembly has no goto, and no way to put a stack aside. So Go makes each function one loop around a table
// of all its blocks, and every jump goes round that loop. A function that is resumed enters through the same
// table. This command keeps the table only for resuming, and turns the jumps into plain branches and loops.
// It also takes out what only a stack trace would use, but for the names of the functions.
//
// It depends on the compiler's and the runtime's insides. docs/internals/build.md says how that is tested.
package main

import (
	"fmt"
	"os"
)

// leastShare is the share of a module's functions that must be rewritten. Some wrappers and all assembly are not.
// Fewer would mean that Go now writes functions in a way that this command does not know.
const leastShare = 0.8

func main() {
	for _, path := range os.Args[1:] {
		if err := shrinkFile(path); err != nil {
			fmt.Fprintf(os.Stderr, "shrink: %s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func shrinkFile(path string) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	shrunk, err := shrink(file)
	if err != nil {
		return fmt.Errorf("%w; teach this command what Go now builds, or build with TABSTEP_PLAIN_BUILD=1", err)
	}
	return os.WriteFile(path, shrunk, 0o644)
}

func shrink(file []byte) ([]byte, error) {
	m, err := readModule(file)
	if err != nil {
		return nil, err
	}
	all, err := readSymbols(m.memory, len(m.bodies))
	if err != nil {
		return nil, err
	}
	nameOfCallee := func(index int) string {
		if index < m.importCount {
			return ""
		}
		return all.functions[index-m.importCount].name
	}

	rewritten := 0
	for i, symbol := range all.functions {
		f, isUnderstood := readFunction(m.bodies[i], symbol, nameOfCallee)
		if !isUnderstood {
			continue
		}
		f.sharePanics()
		f.arrangeBlocks()
		f.renumberPCs()
		m.bodies[i] = f.encode()
		rewritten++
	}
	if float64(rewritten) < leastShare*float64(len(m.bodies)) {
		return nil, fmt.Errorf("only %d of %d functions could be rewritten", rewritten, len(m.bodies))
	}
	if err := all.store(); err != nil {
		return nil, err
	}
	return m.encode(), nil
}

// Command jumps shortens the forward jumps in modules that Go has built, in place.
//
// WebAssembly has no goto. So Go makes a function one loop around a table of its blocks, and a jump
// sets the number of a block and goes round again. A later block encloses the jump, though, and a
// plain branch gets there. Browsers then run less, and take far fewer functions for hot loops.
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// leastShare is the share of a module's functions that must be rewritten. Fewer would mean that Go
// now writes them in a way that this command does not know.
const leastShare = 0.6

func main() {
	for _, path := range os.Args[1:] {
		if err := rewriteFile(path); err != nil {
			fmt.Fprintf(os.Stderr, "jumps: %s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func rewriteFile(path string) error {
	module, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	module, counts, err := rewrite(module)
	if err != nil {
		return err
	}
	if counts.rewritten == 0 || float64(counts.rewritten) < leastShare*float64(counts.all) {
		const message = "only %d of %d functions could be rewritten; teach this command the compiler's new code, or build with TABSTEP_PLAIN_BUILD=1"
		return fmt.Errorf(message, counts.rewritten, counts.all)
	}
	return os.WriteFile(path, module, 0o644)
}

const (
	header      = "\x00asm\x01\x00\x00\x00"
	codeSection = 10
)

type functionCounts struct{ all, rewritten int }

// rewrite copies a module. https://webassembly.github.io/spec/core/binary/modules.html
func rewrite(module []byte) (out []byte, counts functionCounts, err error) {
	r := &reader{data: module}
	if string(r.take(len(header))) != header {
		return nil, counts, errors.New("it is not a WebAssembly module")
	}
	out = []byte(header)
	for r.more() {
		id, section := r.byte(), r.take(r.number())
		if id == codeSection {
			code := &reader{data: section}
			section, counts = rewriteCode(code)
			r.failed = r.failed || code.failed
		}
		out = appendSized(append(out, id), section)
	}
	if r.failed {
		return nil, counts, errors.New("it is cut short")
	}
	return out, counts, nil
}

func rewriteCode(code *reader) (section []byte, counts functionCounts) {
	section = binary.AppendUvarint(nil, uint64(code.number()))
	for code.more() {
		body := code.take(code.number())
		shortened := shorten(body)
		counts.all++
		if !bytes.Equal(shortened, body) {
			counts.rewritten++
		}
		section = appendSized(section, shortened)
	}
	return section, counts
}

func appendSized(out, content []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))), content...)
}

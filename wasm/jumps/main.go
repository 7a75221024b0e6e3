// Command jumps shortens the forward jumps in modules that Go has built, in place.
//
// WebAssembly has no goto. So Go makes a function one loop around a table of its blocks, and a jump
// sets the number of a block and goes round again. A later block encloses the jump, though, and a
// plain branch gets there. Browsers then run less, and take far fewer functions for hot loops.
package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

func main() {
	for _, path := range os.Args[1:] {
		module, err := os.ReadFile(path)
		if err == nil {
			module, err = rewrite(module)
		}
		if err == nil {
			err = os.WriteFile(path, module, 0o644)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "jumps: %s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

const (
	header      = "\x00asm\x01\x00\x00\x00"
	codeSection = 10
)

// rewrite copies a module. https://webassembly.github.io/spec/core/binary/modules.html
func rewrite(module []byte) ([]byte, error) {
	r := &reader{data: module}
	if string(r.take(len(header))) != header {
		return nil, errors.New("it is not a WebAssembly module")
	}
	out := []byte(header)
	for r.more() {
		id, section := r.byte(), r.take(r.number())
		if id == codeSection {
			code := &reader{data: section}
			section = binary.AppendUvarint(nil, uint64(code.number()))
			for code.more() {
				section = appendSized(section, shorten(code.take(code.number())))
			}
			r.failed = r.failed || code.failed
		}
		out = appendSized(append(out, id), section)
	}
	if r.failed {
		return nil, errors.New("it is cut short")
	}
	return out, nil
}

func appendSized(out, content []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))), content...)
}

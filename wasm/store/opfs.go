//go:build js && wasm

package main

import (
	"errors"
	"unsafe"

	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/wasm/host"
)

// These are imported directly, since syscall/js costs too much for every page. Each
// returns a count, or one of the negative results below.

//go:wasmimport opfs read
func opfsRead(file int32, p unsafe.Pointer, size int32, at float64) float64

//go:wasmimport opfs write
func opfsWrite(file int32, p unsafe.Pointer, size int32, at float64) float64

//go:wasmimport opfs size
func opfsSize(file int32) float64

//go:wasmimport opfs truncate
func opfsTruncate(file int32, size float64) float64

//go:wasmimport opfs flush
func opfsFlush(file int32) float64

const (
	threw      = -1
	threwQuota = -2
)

// A handle is the position of a sync access handle in the worker's list.
type handle int32

// working is called after each operation on a file.
var working = func() {}

func result(n float64) (int64, error) {
	working()
	switch n {
	case threwQuota:
		return 0, disk.ErrFull
	case threw:
		return 0, errors.New(host.Worker.Call("thrown").String())
	}
	return int64(n), nil
}

func (h handle) Read(p []byte, at int64) (int, error) {
	n, err := result(opfsRead(int32(h), unsafe.Pointer(unsafe.SliceData(p)), int32(len(p)), float64(at)))
	return int(n), err
}

func (h handle) Write(p []byte, at int64) (int, error) {
	n, err := result(opfsWrite(int32(h), unsafe.Pointer(unsafe.SliceData(p)), int32(len(p)), float64(at)))
	return int(n), err
}

func (h handle) Size() (int64, error) { return result(opfsSize(int32(h))) }

func (h handle) Truncate(size int64) error {
	_, err := result(opfsTruncate(int32(h), float64(size)))
	return err
}

func (h handle) Flush() error {
	_, err := result(opfsFlush(int32(h)))
	return err
}

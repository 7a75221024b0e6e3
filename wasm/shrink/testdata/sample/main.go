// This program prints what it finds of all that shrink could get wrong. The test adds a file of random functions to it.
package main

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
)

func main() {
	// A stack or an object that is used after it was freed then shows in the output.
	debug.SetGCPercent(1)
	panics()
	recoveries()
	fmt.Println("deep", *deepSum(3000))
	conversions()
	passConstant()
	for i, f := range randomFunctions {
		for seed := range uint64(4) {
			inNewGoroutine(func() { try(fmt.Sprint("random ", i), func() { fmt.Println(f(seed*0x9e3779b97f4a7c15 + 1)) }) })
		}
	}
	fmt.Println("done")
}

// inNewGoroutine gives work a small stack, which has yet to grow.
func inNewGoroutine(work func()) {
	done := make(chan bool)
	go func() {
		defer close(done)
		work()
	}()
	<-done
}

func try(name string, work func()) {
	defer func() { fmt.Println(name, recover()) }()
	work()
}

var interruptions int

// interrupt has its caller's stack put aside, moved or scanned. Each makes the caller resume through its table.
//
//go:noinline
func interrupt() {
	interruptions++
	switch {
	case interruptions%64 == 0:
		runtime.GC()
	case interruptions%8 == 0:
		deepSum(100)
	default:
		runtime.Gosched()
	}
}

// deepSum has pointers to the heap and to the stack in each of its frames.
//
//go:noinline
func deepSum(depth int) *int {
	if depth == 0 {
		return new(int)
	}
	onHeap := new(depth)
	keep = onHeap
	onStack := [4]*int{onHeap}
	pointer := &onStack
	if depth%1000 == 0 {
		runtime.GC()
	}
	sum := deepSum(depth - 1)
	*sum += *first(pointer)
	return sum
}

var keep *int

//go:noinline
func first(list *[4]*int) *int { return list[0] }

type node struct {
	next  *node
	value int
}

// lookUp has several checks of each kind. Its result, on the heap, must outlive a collection during the panic.
//
//go:noinline
func lookUp(list []int, i, j int, n *node, divisor int, value any) (result *string) {
	result = new(fmt.Sprint("kept ", i, j))
	defer func() {
		runtime.GC()
		fmt.Println("lookUp", recover())
	}()
	sum := list[i] + list[j]
	interrupt()
	sum += n.value + n.next.value + len(list[j:i]) + list[i+1]
	return new(fmt.Sprint(sum/divisor + value.(int)))
}

func panics() {
	list, chain := []int{1, 2, 3}, &node{next: &node{value: 4}}
	fmt.Println(*lookUp(list, 1, 0, chain, 1, 1))
	fmt.Println(*lookUp(list, 7, 0, chain, 1, 1))
	fmt.Println(*lookUp(list, 0, -9, chain, 1, 1))
	fmt.Println(*lookUp(list, 1, 0, nil, 1, 1))
	fmt.Println(*lookUp(list, 1, 0, chain.next, 1, 1))
	fmt.Println(*lookUp(list, 0, 1, chain, 1, 1))
	fmt.Println(*lookUp(list, 2, 0, chain, 1, 1))
	fmt.Println(*lookUp(list, 1, 0, chain, 0, 1))
	fmt.Println(*lookUp(list, 1, 0, chain, 1, "one"))
}

//go:noinline
func recoverAs(name string) { fmt.Println(name, recover()) }

// recoverTooDeep is inlined in the wrapper that defers it. It must not recover, since the call of recover is not its own.
func recoverTooDeep(name string) { recoverAs(name) }

//go:noinline
func deferInLoop() (calls int) {
	for i := range 3 {
		defer func() {
			calls++
			interrupt()
			if i == 1 {
				fmt.Println("in a loop", recover())
			}
		}()
	}
	panic("looped")
}

func recoveries() {
	try("wrapped", func() {
		defer recoverAs("through a wrapper")
		panic("first")
	})
	try("inlined", func() {
		defer recoverTooDeep("too deep")
		panic("second")
	})
	fmt.Println(deferInLoop())
	inNewGoroutine(func() {
		defer fmt.Println("exited")
		runtime.Goexit()
	})
}

// passConstant begins as a call does: it lowers the stack pointer, and stores what looks like a place in its own code.
//
//go:noinline
func passConstant() { printNumber(nearPassConstant) }

//go:noinline
func printNumber(n int64) { fmt.Println(n) }

type widths struct {
	u8  uint8
	u16 uint16
	i32 int32
	u32 uint32
	i64 int64
}

//go:noinline
func convert(w *widths) []any {
	return []any{
		uint32(w.i32), int64(int32(w.u32)), uint64(uint32(w.i64)), int32(w.i64), uint32(w.u8) + uint32(w.u16), w.i64 & math.MaxUint32,
		w.i32 < -1, w.u32 == 0, uint32(w.i64) == 0, w.i64&(math.MaxUint32>>1) == 0,
	}
}

func conversions() {
	edges := []int64{0, 1, -1, -2, 200, math.MaxInt32, math.MinInt32, math.MaxUint32, 1 << 32, math.MinInt64, math.MaxInt64}
	for _, n := range edges {
		fmt.Println(convert(&widths{uint8(n), uint16(n), int32(n), uint32(n), n}))
	}
}

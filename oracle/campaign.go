package oracle

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Report is what a campaign found.
type Report struct {
	Histories, Steps int
	// Premises counts the histories that reached each situation.
	Premises map[string]int
	// Failure is that of the lowest seed that failed, or nil.
	Failure *Failure
}

// A Failure is a history that broke a law, cut down to the steps that it needs.
type Failure struct {
	Seed   uint64
	Script Script
	Err    error
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%v\n\nReplay it with: make replay SEED=%d\nTo keep it, save this under oracle/testdata:\n\n%s", f.Err, f.Seed, f.Script)
}

// Campaign plays the histories of count seeds from first on, on every core, and
// stops at a failure.
func Campaign(first uint64, count int) Report {
	report := Report{Premises: map[string]int{}}
	var next atomic.Int64
	var lock sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
				seed := first + uint64(i)
				script := Generate(seed)
				w, err := play(script)
				lock.Lock()
				report.Histories, report.Steps = report.Histories+1, report.Steps+len(script)
				for premise := range w.Premises {
					report.Premises[premise]++
				}
				if err != nil && (report.Failure == nil || seed < report.Failure.Seed) {
					report.Failure = &Failure{seed, script, err}
					next.Store(int64(count))
				}
				lock.Unlock()
			}
		})
	}
	workers.Wait()
	if report.Failure != nil {
		report.Failure.shrink()
	}
	return report
}

func play(script Script) (*World, error) {
	w := NewWorld()
	defer w.Close()
	return w, w.Play(script)
}

// shrink leaves out ever smaller runs of steps, for as long as the same law breaks.
func (f *Failure) shrink() {
	for size := len(f.Script) / 2; size > 0; {
		before := len(f.Script)
		for at := before - size; at > 0; at -= size {
			shorter := slices.Delete(slices.Clone(f.Script), at, min(at+size, len(f.Script)))
			if _, err := play(shorter); err != nil && lawOf(err) == lawOf(f.Err) {
				f.Script, f.Err = shorter, err
			}
		}
		if size > 1 || len(f.Script) == before {
			size /= 2
		}
	}
}

func lawOf(err error) string {
	var violation Violation
	errors.As(err, &violation)
	return violation.Law
}

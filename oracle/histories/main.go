// Command histories plays generated histories outside the tests: many fresh ones, or
// one with everything that happens in it.
package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tabstep/tabstep/oracle"
)

func main() {
	count := flag.Int("count", 100_000, "how many histories to play")
	first := flag.Uint64("first", rand.Uint64N(1<<50), "the first seed")
	seed := flag.Int64("seed", -1, "replay this seed alone, and print all that happens")
	file := flag.String("script", "", "replay this script, and print all that happens")
	digests := flag.Bool("digests", false, "print each history's digest, to compare with those of other code")
	flag.Parse()
	// Histories make much garbage and keep little.
	debug.SetGCPercent(400)

	var err error
	switch {
	case *file != "":
		var text []byte
		text, err = os.ReadFile(*file)
		if err == nil {
			err = replay(oracle.Parse(string(text)))
		}
	case *seed >= 0:
		err = replay(oracle.Generate(uint64(*seed)))
	case *digests:
		err = printDigests(*first, *count)
	default:
		err = soak(*first, *count)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func replay(script oracle.Script) error {
	w := oracle.NewWorld()
	defer w.Close()
	w.Log = os.Stdout
	return w.Play(script)
}

func soak(first uint64, count int) error {
	fmt.Printf("Playing %d histories from seed %d\n", count, first)
	began := time.Now()
	report := oracle.Campaign(first, count)
	for _, premise := range slices.Sorted(maps.Keys(report.Premises)) {
		fmt.Printf("%8d  %s\n", report.Premises[premise], premise)
	}
	fmt.Printf("%d histories, %d steps, %.0f histories a second\n", report.Histories, report.Steps, float64(report.Histories)/time.Since(began).Seconds())
	if report.Failure != nil {
		return report.Failure
	}
	return nil
}

func printDigests(first uint64, count int) error {
	for seed := first; seed < first+uint64(count); seed++ {
		digest, err := oracle.Digest(oracle.Generate(seed))
		if err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
		fmt.Printf("%d %016x\n", seed, digest)
	}
	return nil
}

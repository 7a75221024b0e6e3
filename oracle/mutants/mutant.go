package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A mutant is a fault, written as changes to one file:
//
//	mutant skip the fence
//	file coordinator/link.go
//	test oracle TestKeptScripts
//	- text that stands in the file once
//	+ what takes its place
type mutant struct {
	name, file string
	// test is the package and the pattern of the tests that must notice.
	test  string
	edits [][2]string
}

func load(folder string) (mutants []mutant, err error) {
	files, err := filepath.Glob(filepath.Join(folder, "*.txt"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
			if word == "mutant" {
				mutants = append(mutants, mutant{name: rest})
			} else if word != "" && word != "#" && (len(mutants) == 0 || !mutants[len(mutants)-1].read(word, rest)) {
				return nil, fmt.Errorf("%s: cannot read %q", file, line)
			}
		}
	}
	return mutants, err
}

func (m *mutant) read(word, rest string) bool {
	switch {
	case word == "file":
		m.file = rest
	case word == "test":
		m.test = rest
	case word == "-":
		m.edits = append(m.edits, [2]string{rest, ""})
	case word == "+" && len(m.edits) > 0:
		m.edits[len(m.edits)-1][1] = rest
	default:
		return false
	}
	return true
}

func (m mutant) apply(text string) (string, error) {
	for _, edit := range m.edits {
		if count := strings.Count(text, edit[0]); count != 1 {
			return "", fmt.Errorf("it no longer applies: %s has %q %d times", m.file, edit[0], count)
		}
		text = strings.Replace(text, edit[0], edit[1], 1)
	}
	return text, nil
}

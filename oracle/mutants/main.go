// Command mutants shows that the oracle can fail. It applies each mutant in this
// folder to a copy of the tree, and requires an assertion to catch it. Run it from
// the root of the repository, with parts of names, between commas, to try only those.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(only string) error {
	mutants, err := load("oracle/mutants")
	if err != nil {
		return err
	}
	tree, err := os.MkdirTemp("", "tabstep-mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tree)
	if err := copyTree(tree); err != nil {
		return err
	}

	killed, failed := 0, 0
	passed := map[string]bool{}
	for _, m := range mutants {
		if !slices.ContainsFunc(strings.Split(only, ","), func(part string) bool { return strings.Contains(m.name, part) }) {
			continue
		}
		// A test that fails anyway would seem to kill everything.
		if !passed[m.test] {
			if output, err := test(tree, m.test); err != nil {
				return fmt.Errorf("%s fails with no mutant:\n%s", m.test, output)
			}
			passed[m.test] = true
		}
		if assertion, err := m.try(tree); err != nil {
			failed++
			fmt.Printf("NOT KILLED  %s: %v\n", m.name, err)
		} else {
			killed++
			fmt.Printf("killed  %s\n        %s\n", m.name, assertion)
		}
	}
	fmt.Printf("%d killed, %d not\n", killed, failed)
	if failed > 0 || killed == 0 {
		return errors.New("every mutant must be killed")
	}
	return nil
}

func copyTree(to string) error {
	for _, name := range []string{"coordinator", "electric", "hydration", "internal", "oracle", "runtime"} {
		if err := os.CopyFS(filepath.Join(to, name), os.DirFS(name)); err != nil {
			return err
		}
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(to, name), text, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// test runs a package's tests that match a pattern. With -trimpath, the copy shares
// Go's build cache from one run to the next.
func test(tree, which string) (string, error) {
	pkg, pattern, _ := strings.Cut(which, " ")
	cmd := exec.Command("go", "test", "-trimpath", "-vet=off", "-failfast", "-timeout=10m", "-run", pattern, "./"+pkg)
	cmd.Dir = tree
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// try applies the mutant, and returns the assertion that kills it.
func (m mutant) try(tree string) (string, error) {
	path := filepath.Join(tree, m.file)
	original, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	mutated, err := m.apply(string(original))
	if err == nil {
		err = os.WriteFile(path, []byte(mutated), 0o600)
	}
	if err != nil {
		return "", err
	}
	output, testErr := test(tree, m.test)
	if err := os.WriteFile(path, original, 0o600); err != nil {
		return "", err
	}
	switch {
	case testErr == nil:
		return "", fmt.Errorf("it survives %s", m.test)
	case strings.Contains(output, "panic:") || !strings.Contains(output, "--- FAIL"):
		return "", fmt.Errorf("it fails to build, panics or times out, which is no assertion:\n%s", output)
	}
	return assertion(output), nil
}

// firstFailure finds the innermost name of the first test that failed, and what it said.
var firstFailure = regexp.MustCompile(`(?s)(?:\s*--- FAIL: (\S+) \S+\n)+(.*?)(?:\n\s*(?:Test:|--- FAIL|Replay|FAIL)|$)`)

var noise = regexp.MustCompile(`(?s)Error Trace:.*?Error:|Received unexpected error:|Diff:.*?(Messages:|$)`)

func assertion(output string) string {
	found := firstFailure.FindStringSubmatch(output)
	said := strings.Join(strings.Fields(noise.ReplaceAllString(found[2], "")), " ")
	return fmt.Sprintf("%s: %.200s", found[1], said)
}

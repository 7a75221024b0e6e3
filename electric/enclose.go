package electric

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/tabstep/tabstep/internal/fault"
)

// Electric joins a subset to its shape's filter as text, with no parentheses around the shape's.
// So under the filter "a OR b", every subset would bring all of a. Parentheses that the app adds
// are dropped, unless something is joined to them.
//
// Only a log of changes is enclosed. Electric matches changes to shapes faster by a plain OR.

// mayHaveRootOR reports whether a filter's outermost operator may be OR.
func mayHaveRootOR(where string) bool {
	for _, start := range []string{"--", "/*", `\`, "$$"} {
		if strings.Contains(where, start) {
			// A comment, an escape or a dollar quote could hide a quote or a parenthesis.
			return slices.ContainsFunc(strings.FieldsFunc(where, isNotLetter), isOR)
		}
	}
	depth := 0
	outermost, outermostOR := math.MaxInt, math.MaxInt
	for _, token := range tokens(where) {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		default:
			outermost = min(outermost, depth)
		}
		if isOR(token) {
			outermostOR = min(outermostOR, depth)
		}
	}
	return outermostOR != math.MaxInt && outermostOR == outermost
}

func isNotLetter(r rune) bool { return !unicode.IsLetter(r) && r != '_' }

func isOR(word string) bool { return strings.EqualFold(word, "or") }

// tokens cuts SQL into words, quoted texts and single characters, and leaves out the spaces.
func tokens(sql string) []string {
	var all []string
	for sql != "" {
		length := max(1, strings.IndexFunc(sql+" ", isNotLetter))
		if quote := sql[0]; quote == '\'' || quote == '"' {
			// A doubled quote reads as two texts side by side, and an open one as a single character.
			length = strings.IndexByte(sql[1:], quote) + 2
		}
		if token := strings.TrimSpace(sql[:length]); token != "" {
			all = append(all, token)
		}
		sql = sql[length:]
	}
	return all
}

// enclose gives a filter an AND at its root.
func enclose(where string) string { return parenthesize(where) + " AND " + always }

func parenthesize(where string) string {
	if strings.Contains(where, "--") {
		// A comment at the end would swallow the parenthesis.
		where += "\n"
	}
	return "(" + where + ")"
}

// subsetsLeak reports whether a subset of this log may bring rows that it did not ask for.
func (st *stream) subsetsLeak() bool {
	return !st.at.Enclosed && mayHaveRootOR(st.settings.Params["where"])
}

// mayRefuseEnclosing reports whether a refusal of a log's first request may be for the
// enclosing alone. A proxy that compares the filter with one that it has signed does that.
func (st *stream) mayRefuseEnclosing(err error) bool {
	refused := fault.Is(err, fault.Unauthorized) || fault.Is(err, fault.ShapeRefused)
	return refused && st.at.Enclosed && st.at.starting()
}

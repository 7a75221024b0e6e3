package where

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tabstep/tabstep/electric/devserver/pg"
)

// maxTokens bounds the parser's recursion and a filter's cost for each row.
const maxTokens = 10_000

type kind int

const (
	end    kind = iota
	word        // a keyword or an unquoted column, in lower case
	quoted      // a "column"
	literal
	number
	param
	symbol
)

type token struct {
	kind kind
	text string
}

var patterns = []struct {
	kind   kind
	syntax *regexp.Regexp
}{
	{literal, regexp.MustCompile(`^'(?:[^']|'')*'`)},
	{number, regexp.MustCompile(`^-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`)},
	{param, regexp.MustCompile(`^\$\d+`)},
	// Other operators are read whole, so that a refusal can name them.
	{symbol, regexp.MustCompile(`^(?:[<>=!@&|~:#?*/%^+]+|-[->]*|[^'"])`)},
}

func scan(text string) ([]token, error) {
	var tokens []token
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		next, rest, ok := cutToken(text)
		if !ok {
			return nil, fmt.Errorf("a quote is empty or never closed at %s", text)
		}
		if len(tokens) == maxTokens {
			return nil, fmt.Errorf("the filter is longer than %d tokens", maxTokens)
		}
		tokens, text = append(tokens, next), rest
	}
	return tokens, nil
}

func cutToken(text string) (next token, rest string, ok bool) {
	if name, rest, ok := pg.CutIdentifier(text); ok {
		if text[0] == '"' {
			return token{quoted, name}, rest, true
		}
		return token{word, name}, rest, true
	}
	for _, pattern := range patterns {
		if raw := pattern.syntax.FindString(text); raw != "" {
			return token{pattern.kind, raw}, text[len(raw):], true
		}
	}
	return token{}, "", false
}

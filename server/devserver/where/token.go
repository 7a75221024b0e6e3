package where

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken        tokenKind = iota
	wordToken                 // A keyword or an unquoted name, in lower case.
	quotedNameToken           // A "name", without its quotes.
	stringToken               // A string, without its quotes and escapes.
	numberToken               // A number without a sign.
	paramToken                // The digits after a $.
	operatorToken             // A run of characters such as <= or @>.
	symbolToken               // Any other character, or ::.
)

type token struct {
	kind tokenKind
	text string
}

const spaces = " \t\n\r\f\v"

var (
	wordSyntax      = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*`)
	quotedSyntax    = regexp.MustCompile(`^"(?:[^"]|"")+"`)
	stringSyntax    = regexp.MustCompile(`^'(?:[^']|'')*'`)
	escapedSyntax   = regexp.MustCompile(`^(?s)[eE]'(?:[^'\\]|''|\\.)*'`)
	escapeSyntax    = regexp.MustCompile(`(?s)''|\\(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
	dollarTagSyntax = regexp.MustCompile(`^\$(?:[A-Za-z_]\w*)?\$`)
	numberSyntax    = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`)
	paramSyntax     = regexp.MustCompile(`^\$\d+`)
	operatorSyntax  = regexp.MustCompile("^[-+*/<>=~!@#%^&|`?]+")
)

// tokenize splits text as Postgres's lexer does.
func tokenize(text string) ([]token, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("SQL must be UTF-8 with no NUL character")
	}
	var tokens []token
	for {
		rest, err := skipSpace(text)
		if err != nil || rest == "" {
			return tokens, err
		}
		next, length, err := firstToken(rest)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, next)
		text = rest[length:]
	}
}

// skipSpace returns text without its leading white space and comments.
func skipSpace(text string) (string, error) {
	depth := 0
	for text != "" {
		switch {
		case strings.HasPrefix(text, "/*"):
			depth++
			text = text[2:]
		case depth > 0 && strings.HasPrefix(text, "*/"):
			depth--
			text = text[2:]
		case depth > 0 || strings.IndexByte(spaces, text[0]) >= 0:
			text = text[1:]
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
		default:
			return text, nil
		}
	}
	if depth > 0 {
		return "", errors.New("a comment is never closed")
	}
	return "", nil
}

// firstToken returns the token that text starts with, and how many bytes it takes.
func firstToken(text string) (token, int, error) {
	if raw := escapedSyntax.FindString(text); raw != "" {
		return token{stringToken, escapeSyntax.ReplaceAllStringFunc(raw[2:len(raw)-1], unescape)}, len(raw), nil
	}
	if raw := wordSyntax.FindString(text); raw != "" {
		return token{wordToken, strings.Map(lowerASCII, raw)}, len(raw), nil
	}
	if raw := quotedSyntax.FindString(text); raw != "" {
		return token{quotedNameToken, strings.ReplaceAll(raw[1:len(raw)-1], `""`, `"`)}, len(raw), nil
	}
	if raw := stringSyntax.FindString(text); raw != "" {
		return token{stringToken, strings.ReplaceAll(raw[1:len(raw)-1], `''`, `'`)}, len(raw), nil
	}
	if raw := numberSyntax.FindString(text); raw != "" {
		if junk := wordSyntax.FindString(text[len(raw):]); junk != "" {
			return token{}, 0, unsupported("the number %s; write decimal digits only", raw+junk)
		}
		return token{numberToken, raw}, len(raw), nil
	}
	if raw := paramSyntax.FindString(text); raw != "" {
		return token{paramToken, raw[1:]}, len(raw), nil
	}
	if raw := operatorSyntax.FindString(text); raw != "" {
		name := trimOperator(raw)
		if name == "!=" {
			return token{operatorToken, "<>"}, len(name), nil
		}
		return token{operatorToken, name}, len(name), nil
	}
	tag := dollarTagSyntax.FindString(text)
	body, _, closed := strings.Cut(text[len(tag):], tag)
	if tag != "" && closed {
		return token{stringToken, body}, len(body) + 2*len(tag), nil
	}
	if tag != "" || text[0] == '\'' || text[0] == '"' {
		return token{}, 0, fmt.Errorf("a quote is empty or never closed at %.40s", text)
	}
	if strings.HasPrefix(text, "::") {
		return token{symbolToken, "::"}, 2, nil
	}
	return token{symbolToken, text[:1]}, 1, nil
}

// trimOperator returns the operator that a run of operator characters starts with. It leaves out an end that begins a
// comment, or that is the sign of what follows.
func trimOperator(run string) string {
	run, _, _ = strings.Cut(run, "--")
	run, _, _ = strings.Cut(run, "/*")
	if strings.ContainsAny(run, "~!@#%^&|`?") {
		return run
	}
	return run[:1] + strings.TrimRight(run[1:], "+-")
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

var controlEscapes = map[string]string{`\b`: "\b", `\f`: "\f", `\n`: "\n", `\r`: "\r", `\t`: "\t", `\v`: "\v"}

// unescape reads one match of escapeSyntax.
func unescape(escape string) string {
	if control, ok := controlEscapes[escape]; ok {
		return control
	}
	if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
		return string([]byte{byte(code)})
	}
	code, err := strconv.ParseUint(escape[2:], 16, 32)
	switch {
	case err != nil:
		return escape[1:]
	case escape[1] == 'x':
		return string([]byte{byte(code)})
	}
	return string(rune(code))
}

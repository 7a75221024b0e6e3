package scan

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// decode reads a value into the form that encoding/json gives it with UseNumber.
func decode(s *Scanner) any {
	switch s.Peek() {
	case '{':
		object := map[string]any{}
		for name := range s.Fields() {
			object[name] = decode(s)
		}
		return object
	case '[':
		array := []any{}
		for range s.Elements() {
			array = append(array, decode(s))
		}
		return array
	case '"':
		return s.Text()
	case 't', 'f':
		return s.Scalar() == "true"
	}
	if s.Null() {
		return nil
	}
	return json.Number(s.Scalar())
}

func FuzzScannerAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` {"a": [1, -0.5e+3, true, false, null, {}, []], "b": {"c": ""}}` + "\r\n\t",
		`"\"\\\/\b\f\n\r\t\u00e9 é!"`, `"\ud83d\ude00"`, `"\ud83d"`, `"\ud83d\u0041"`, `"\ude00\ud83d\ude00"`,
		``, `[1,]`, `[,1]`, `[1 2]`, `{"a" 1}`, `{"a":1,}`, `{1:1}`, `[}`, `01`, `1.`, `-`, `+1`, `1e`, `nul`, `truer`,
		`"\x"`, `"\u12"`, `"\u+123"`, `"a`, `"a\`, "\"\n\"", "1\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		skipper, reader := New(text), New(text)
		skipper.Skip()
		got := decode(reader)
		require.Equal(t, skipper.End(), reader.End())

		// encoding/json allows deeper nesting, and mends bad UTF-8 where callers here refuse it.
		if err := reader.End(); err != nil && strings.Contains(err.Error(), "nested") {
			require.Greater(t, strings.Count(text, "[")+strings.Count(text, "{"), MaxDepth)
			return
		}
		require.Equal(t, json.Valid([]byte(text)), reader.End() == nil)
		if reader.End() == nil && utf8.ValidString(text) {
			var want any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			require.NoError(t, decoder.Decode(&want))
			require.Equal(t, want, got)
		}
	})
}

func FuzzAppendText(f *testing.F) {
	for _, seed := range []string{"", `a"b\c`, "\x00\x1f\n\x7f", "é😀\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := AppendText(nil, text)
		require.True(t, json.Valid(quoted))
		require.Equal(t, text, New(string(quoted)).Text())
	})
}

func TestEveryByteInEveryPlaceOfAString(t *testing.T) {
	for b := range 256 {
		for at := range 20 {
			text := `"` + strings.Repeat("é", at/2) + strings.Repeat("#", at%2) + string([]byte{byte(b)}) + strings.Repeat("n", 19-at) + `"`
			s := New(text)
			s.Skip()
			require.Equal(t, json.Valid([]byte(text)), s.End() == nil, "%q", text)
		}
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		`[1,`:                           "the JSON ends early, at byte 3",
		`[1;2]`:                         "expected ',' at byte 2 of the JSON",
		`[] x`:                          "expected the end at byte 3 of the JSON",
		`["\q"]`:                        "expected a character or an escape at byte 2 of the JSON",
		strings.Repeat("[", MaxDepth+1): "the JSON is nested more than 1000 deep",
	} {
		s := New(text)
		s.Skip()
		assert.EqualError(t, s.End(), want)
	}
}

func TestDepthCountsOnlyOpenValues(t *testing.T) {
	s := New("[" + strings.Repeat(`[],{"a":[1]},`, 2*MaxDepth) + "0]")
	s.Skip()
	assert.NoError(t, s.End())
}

func TestTheFirstFailureStopsTheScanner(t *testing.T) {
	s := New(`[1,2,3]`)
	first := errors.New("first")
	read := 0
	for range s.Elements() {
		read++
		s.Fail(first)
		s.Fail(errors.New("second"))
	}
	assert.Equal(t, 1, read)
	assert.Equal(t, first, s.End())
}

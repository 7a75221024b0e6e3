package scan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnObjectKeepsTheOrderOfItsFieldsAndTheTextOfTheirValues(t *testing.T) {
	object, err := ParseObject(` { "b" : 1.50 , "\u0061\"" : [ {"c": "}"} ] , "": null } `)
	require.NoError(t, err)
	assert.Equal(t, Object{{"b", "1.50"}, {`a"`, `[ {"c": "}"} ]`}, {"", "null"}}, object)

	object.Find("b").JSON = Quote("\n")
	assert.Nil(t, object.Find("c"))
	const want = `{"b":"\u000a","a\"":[ {"c": "}"} ],"":null}`
	assert.Equal(t, want, object.String())
}

func TestWhatIsNoObjectIsRefused(t *testing.T) {
	for _, text := range []string{``, `null`, `[]`, `"{}"`, `1`, `{`, `{"a"}`, `{"a":`, `{"a":}`, `{"a":1,}`, `{} {}`} {
		_, err := ParseObject(text)
		assert.Error(t, err, text)
	}
}

func TestARepeatedNameKeepsItsFirstPlaceAndItsLastValue(t *testing.T) {
	object := Object{{"a", "1"}, {"b", "2"}, {"a", "3"}}
	assert.Equal(t, Object{{"a", "3"}, {"b", "2"}}, object.WithoutRepeats())
	assert.Equal(t, "1", object[0].JSON)
}

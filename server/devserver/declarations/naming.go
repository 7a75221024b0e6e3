package declarations

import (
	"regexp"
	"strings"
)

// A Naming gives the app's name for a table, a column or a relation.
type Naming func(serverName string) string

// AsInPostgres is the [Naming] that changes nothing.
func AsInPostgres(serverName string) string { return serverName }

// wordBreak matches the end of a word, and then each underscore with the first character of the next.
var wordBreak = regexp.MustCompile(`[\pL\pN](_[\pL\pN])+`)

// CamelCase is the [Naming] that turns list_id into listId. An underscore that joins no two words stays.
func CamelCase(serverName string) string {
	return wordBreak.ReplaceAllStringFunc(serverName, func(match string) string {
		before, starts, _ := strings.Cut(match, "_")
		return before + strings.ToUpper(strings.ReplaceAll(starts, "_", ""))
	})
}

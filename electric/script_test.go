package electric

import (
	"fmt"
	"strings"

	"github.com/tabstep/tabstep/internal/source"
)

const (
	schema      = `{"id":{"type":"int4","pk_index":0,"not_null":true},"title":{"type":"varchar"},"other":{"type":"int4"}}`
	upToDate    = `{"headers":{"control":"up-to-date","global_last_seen_lsn":"99"}}`
	snapshotEnd = `{"headers":{"control":"snapshot-end","xmin":"1","xmax":"2","xip_list":[]}}`
	mustRefetch = `{"headers":{"control":"must-refetch"}}`
)

var operations = map[byte]string{'+': "insert", '~': "update", '-': "delete"}

// changes writes messages from words such as "+1", a snapshot's insert of row 1, and
// "~2@20_4!", an update at that offset which is marked as its transaction's last.
func changes(script string) string {
	var messages []string
	for word := range strings.FieldsSeq(script) {
		word, last := strings.CutSuffix(word, "!")
		id, offset, logged := strings.Cut(word[1:], "@")
		headers := fmt.Sprintf(`"operation":%q,"relation":["public","todos"]`, operations[word[0]])
		if lsn, position, _ := strings.Cut(offset, "_"); logged {
			headers += fmt.Sprintf(`,"lsn":%q,"op_position":%s,"txids":[7]`, lsn, position)
		}
		if last {
			headers += `,"last":true`
		}
		value := fmt.Sprintf(`"id":%q`, id)
		if word[0] == '+' {
			value += `,"title":"a \"title\"","other":"1"`
		}
		messages = append(messages, fmt.Sprintf(`{"key":"k","value":{%s},"headers":{%s}}`, value, headers))
	}
	return strings.Join(messages, ",")
}

// A canned response is one that a test gives the source.
type canned source.Response

// served is a successful response that ends at "handle/offset".
func served(at string, messages ...string) canned {
	handle, offset, _ := strings.Cut(at, "/")
	return canned{Status: 200, Body: "[" + strings.Join(messages, ",") + "]", Header: map[string]string{
		"electric-handle": handle, "electric-offset": offset, "electric-schema": schema, "electric-cursor": "c",
	}}
}

func (r canned) with(header, value string) canned {
	r.Header[header] = value
	return r
}

func (r canned) withBody(body string) canned {
	r.Body = body
	return r
}

func failed(status int, body string) canned {
	return canned{Status: status, Body: body, Header: map[string]string{}}
}

var expired = failed(409, "["+mustRefetch+"]")

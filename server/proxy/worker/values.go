//go:build js && wasm

package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"syscall/js"

	"github.com/tabstep/tabstep/server/proxy"
)

// Requests, responses and answers cross to index.mjs as plain objects. Their headers are
// lists of pairs, and their bodies are bytes.

type object = map[string]any

// readRequest reads the argument "request".
func readRequest(args js.Value) *http.Request {
	request := args.Get("request")
	address, err := url.Parse(request.Get("url").String())
	if err != nil {
		// A path with a malformed escape names no shape.
		address = &url.URL{}
	}
	return &http.Request{
		Method: request.Get("method").String(),
		URL:    address,
		Header: readHeader(request.Get("headers")),
		Body:   readBody(request.Get("body")),
	}
}

// readResponse reads the argument "response".
func readResponse(args js.Value) *http.Response {
	response := args.Get("response")
	return &http.Response{
		StatusCode: response.Get("status").Int(),
		Header:     readHeader(response.Get("headers")),
		Body:       readBody(response.Get("body")),
	}
}

func readHeader(pairs js.Value) http.Header {
	header := http.Header{}
	for i := range pairs.Length() {
		pair := pairs.Index(i)
		header.Add(pair.Index(0).String(), pair.Index(1).String())
	}
	return header
}

// readBody takes bytes, nothing, or the text of the error at which reading them failed.
func readBody(body js.Value) io.ReadCloser {
	switch body.Type() {
	case js.TypeUndefined:
		return http.NoBody
	case js.TypeString:
		return io.NopCloser(failedReader{errors.New(body.String())})
	default:
		data := make([]byte, body.Length())
		js.CopyBytesToGo(data, body)
		return io.NopCloser(bytes.NewReader(data))
	}
}

type failedReader struct{ cause error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.cause }

// requestObject has the fields of fetch's options, and the URL.
func requestObject(request *http.Request) any {
	if request == nil {
		return nil
	}
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body) // The rules built it in memory.
	}
	return object{
		"url":     request.URL.String(),
		"method":  request.Method,
		"headers": headerPairs(request.Header),
		"body":    byteArray(body),
	}
}

func answerObject(answer *proxy.Answer) any {
	if answer == nil {
		return nil
	}
	return object{
		"status":  answer.Status,
		"headers": headerPairs(answer.Header),
		"body":    byteArray(answer.Body),
		"streams": answer.Streams,
	}
}

func headerPairs(header http.Header) []any {
	var pairs []any
	for name, values := range header {
		for _, value := range values {
			pairs = append(pairs, []any{name, value})
		}
	}
	return pairs
}

// byteArray gives null for no bytes, since a GET or a 204 may not have even an empty body.
func byteArray(data []byte) js.Value {
	if len(data) == 0 {
		return js.Null()
	}
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

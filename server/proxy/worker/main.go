//go:build js && wasm

// Command worker offers the proxy's rules to index.mjs, which makes them a Cloudflare Worker.
// It owns only the bindings to that platform; web/proxy/build.mjs builds it.
//
// One instance serves all the requests of an isolate. The platform ties every stream and timer to
// one request, and drops it with that request. So each function here returns without waiting for
// anything, and none may start a goroutine or a timer.
package main

import (
	"errors"
	"log"
	"net/http"
	"syscall/js"

	"github.com/syumai/workers"
	"github.com/syumai/workers/cloudflare"

	"github.com/tabstep/tabstep/server/proxy"
)

// function is what index.mjs calls, with an object of named arguments.
type function func(args js.Value) object

func main() {
	log.SetFlags(0)
	exports := cloudflare.GetBinding("GO_EXPORTS")
	for name, call := range functions() {
		exports.Set(name, js.FuncOf(func(_ js.Value, args []js.Value) any { return call(args[0]) }))
	}
	// syumai/workers starts an instance for one request, and ends it with the response's body. This
	// response has none, so the instance stays.
	workers.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	}))
}

func functions() map[string]function {
	rules, err := proxy.NewRules(cloudflare.Getenv)
	if err != nil {
		return map[string]function{"authorize": func(js.Value) object { return misconfigured(err) }}
	}
	return map[string]function{
		"authorize": func(args js.Value) object {
			request := readRequest(args)
			verdict := rules.Authorize(request, args.Get("keysFetched").Truthy())
			return object{
				"answer":     answerObject(verdict.Answer),
				"needsKeys":  verdict.NeedsKeys,
				"definition": verdict.Definition,
				"bodyLimit":  proxy.RequestBodyLimit(request.Method),
			}
		},
		"forward": func(args js.Value) object {
			out, answer := rules.Forward(readRequest(args), args.Get("definition").String())
			return object{"answer": answerObject(answer), "outgoing": requestObject(out)}
		},
		"errorBodyLimit": func(args js.Value) object {
			return object{"bodyLimit": proxy.ErrorBodyLimit(args.Get("status").Int())}
		},
		"relay": func(args js.Value) object {
			return object{"answer": answerObject(rules.Relay(readRequest(args), readResponse(args)))} //nolint:bodyclose // The body is in memory.
		},
		"unreachable": func(args js.Value) object {
			cause := errors.New(args.Get("cause").String())
			return object{"answer": answerObject(rules.Unreachable(readRequest(args), cause))}
		},
		"planKeyFetch": func(js.Value) object {
			plan := rules.Keys().Plan()
			return object{
				"delayMs":   plan.Delay.Milliseconds(),
				"timeoutMs": plan.Timeout.Milliseconds(),
				"outgoing":  requestObject(plan.Request),
				"bodyLimit": plan.BodyLimit,
			}
		},
		"receiveKeys": func(args js.Value) object {
			rules.Keys().Receive(readResponse(args)) //nolint:bodyclose // The body is in memory.
			return object{}
		},
		"failKeyFetch": func(args js.Value) object {
			rules.Keys().Fail(errors.New(args.Get("cause").String()))
			return object{}
		},
	}
}

// misconfigured answers every request, since a Worker cannot refuse to start.
func misconfigured(problems error) object {
	// The problems go to the log alone, since they describe the tables.
	log.Print(problems)
	return object{"answer": answerObject(&proxy.Answer{
		Status: http.StatusInternalServerError,
		Header: http.Header{"Cache-Control": {"no-store"}, "Content-Type": {"text/plain; charset=utf-8"}},
		Body:   []byte("the proxy's settings are wrong; its log says which\n"),
	})}
}

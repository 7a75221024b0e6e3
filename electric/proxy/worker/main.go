//go:build js && wasm

// Command worker is the proxy as a Cloudflare Worker. It owns only the bindings to that
// platform; web/proxy/build.mjs builds it.
package main

import (
	"log"
	"net/http"

	"github.com/syumai/workers"
	"github.com/syumai/workers/cloudflare"
	"github.com/syumai/workers/cloudflare/fetch"

	"github.com/tabstep/tabstep/electric/proxy"
)

// main runs once for each request.
func main() {
	log.SetFlags(0)
	// index.mjs supplies the binding.
	outbound := fetch.NewClient(fetch.WithBinding(cloudflare.GetBinding("OUTBOUND")))
	transport := outbound.HTTPClient(fetch.RedirectModeManual).Transport
	handler, err := proxy.New(cloudflare.Getenv, transport)
	if err != nil {
		// A Worker cannot refuse to start. The reasons go to its log, since they describe the tables.
		log.Print(err)
		workers.Serve(http.HandlerFunc(misconfigured))
		return
	}
	workers.Serve(handler)
}

func misconfigured(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "the proxy's settings are wrong; its log says which", http.StatusInternalServerError)
}

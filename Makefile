# Every task needs Go and Node, and installs the rest. docs/internals/contributing.md says when Postgres is an exception.

GOLANGCI_VERSION := v2.15.0
GOLANGCI := build/golangci-lint-$(GOLANGCI_VERSION)
WITH_POSTGRES := node web/scripts/postgres.mjs run
GO_TEST := $(WITH_POSTGRES) go test -timeout 30m -tags postgres
BROWSER_TEST := npx playwright test --grep-invert @long
PORT ?= 3000
# Not the demo's port, where its service worker would answer in the chat's place.
CHAT_PORT ?= 3100

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build pack server proxy chromium postgres demo chat generate check test lint test-go test-wasm test-conformance test-browser
.PHONY: test-node test-long test-install chaos suspensions scale
.PHONY: test-firefox test-webkit bench soak replay mutants

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

node_modules: package.json package-lock.json
	npm ci --ignore-scripts
	@touch $@

$(GOLANGCI):
	GOBIN=$(CURDIR)/build go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv build/golangci-lint $@

chromium: node_modules
	node web/scripts/chromium.mjs

postgres:
	node web/scripts/postgres.mjs install

build: node_modules ## Build the npm package into dist/
	npm run --silent prepare

pack: build ## Pack it into a tarball in build/, which installs without Go
	mkdir -p build && rm -f build/tabstep-*.tgz
	npm pack --ignore-scripts --silent --pack-destination build

server: ## Build the development server and the native proxy, build/tabstep-dev and build/tabstep-proxy
	go build -o build/ ./cmd/tabstep-dev ./cmd/tabstep-proxy

proxy: ## Build the authorising proxy's Worker into build/proxy/
	node web/proxy/build.mjs

demo: build server ## Serve the demo on PORT, from 100,000 generated issues or from the shape URL in ELECTRIC
	VITE_ELECTRIC='$(ELECTRIC)' npx vite build web/demo --logLevel warn
	build/tabstep-dev --port $(PORT) --static web/demo/dist --chunk-bytes 2097152 $(if $(ELECTRIC),$(if $(POSTGRES),--postgres '$(POSTGRES)'),--demo 100000)

chat: build server postgres ## Serve the chat example on CHAT_PORT, with a throwaway Postgres and the proxy
	npx vite build web/examples/chat --outDir $(CURDIR)/build/chat --emptyOutDir --logLevel warn
	exec node web/examples/chat/server/main.mjs build/chat $(CHAT_PORT)

generate: ## Write web/src/bridge/protocol.ts from the Go types, and the reference's signatures from the package
	go run ./wasm/protocol
	$(MAKE) build
	node web/test/docs/signatures.mjs --write

check: build ## Run the quick checks, for everyday work
	go test -skip 'Grid|GeneratedHistories|HistoriesWith|CrashAtEveryOperation' ./...
	npx biome ci --error-on-warnings
	npx tsc -p web/src/workers

# The browser's tests often wait. The oracle and the store's module read no clock, so they can take the time between.
test: lint test-node test-conformance proxy chromium ## Run the linters and the tests that CI runs
	$(GO_TEST) $$(go list -tags postgres ./... | grep -v '/oracle$$')
	(nice -n 19 go test -timeout 30m ./oracle && nice -n 19 $(MAKE) test-wasm) & clockless=$$!; \
	$(BROWSER_TEST); browser=$$?; \
	wait $$clockless && exit $$browser

lint: pack $(GOLANGCI) ## Run golangci-lint, Biome, tsc and the package's linters, and check the docs
	$(GOLANGCI) run --build-tags postgres ./...
	GOOS=js GOARCH=wasm $(GOLANGCI) run ./wasm/... ./runtime/... ./coordinator/... ./hydration/... ./internal/... ./electric ./server/proxy ./server/proxy/worker
	npx biome ci --error-on-warnings
	for project in web/src/workers web/src/testing/engine web/*/tsconfig.json web/examples/*/tsconfig.json web/test/*/tsconfig.json; do npx tsc -p $$project || exit 1; done
	node web/test/docs/samples.mjs
	node web/test/docs/signatures.mjs
	node web/test/docs/links.mjs
	npx publint --strict build/tabstep-*.tgz
	npx attw --profile esm-only --format table-flipped build/tabstep-*.tgz

test-go: postgres ## Run the Go tests, the oracle among them
	$(GO_TEST) ./...

test-wasm: ## Run the store's Go tests in Node, on a module that is built as the shipped one is
	node web/scripts/wasm.mjs ./internal/store -rapid.checks=20

test-conformance: node_modules server postgres ## Run Electric's own client against the development server
	$(WITH_POSTGRES) node --test web/conformance/*.test.mjs web/conformance/postgres/*.test.mjs

test-node: pack ## Run the tests of tabstep/testing and of the chat's components, under Vitest and node:test
	npx vitest run --root web/test/testing
	npx vitest run --root web/examples/chat
	node --test web/test/testing/packed/*.test.mjs

test-browser: pack server proxy chromium postgres ## Run the tests in Chromium, but for the long ones
	$(BROWSER_TEST)

test-long: build server proxy chromium postgres ## Run the long tests in Chromium, which `make test` leaves out
	npx playwright test --grep @long

test-install: pack server chromium ## Install from a git URL, and build with webpack and Next.js, which it downloads
	npx playwright test --project install

test-firefox: build server ## Run the multi-tab scenarios in Firefox
	node web/scripts/engines.mjs firefox
	npx playwright test --project firefox

test-webkit: build server ## Run them in WebKitGTK, with a stand-in for its files
	node web/scripts/engines.mjs webkit
	xvfb-run --auto-servernum npx playwright test --project webkit

web/bench/contenders/node_modules: web/bench/contenders/package.json web/bench/contenders/package-lock.json
	npm ci --ignore-scripts --prefix $(@D)
	@touch $@

bench: chromium $(if $(FROM),,build server web/bench/contenders/node_modules) ## Measure tabstep beside its peers; takes ONLY, CONTENDERS, ROWS, SAMPLES, DOCS=1 and FROM
	$(if $(FROM),,npx tsc -p web/bench/contenders)
	npx playwright test --project bench

chaos: build server chromium ## Rain faults on five real tabs for 20 minutes, or MINUTES, from a fresh SEED or a given one
	MINUTES=$(or $(MINUTES),20) SEED=$(or $(SEED),$$(date +%s)) npx playwright test web/test/chaos/chaos.spec.ts

suspensions: build server chromium ## Hide, suspend and close five tabs as Safari does, for 200 steps or STEPS, from a fresh SEED or a given one
	STEPS=$(or $(STEPS),200) SEED=$(or $(SEED),$$(date +%s)) npx playwright test suspension-random

scale: build server chromium ## Run 20 tabs and 200 live queries on 1,000,000 rows, or ROWS, and compare their memory
	ROWS=$(or $(ROWS),1000000) npx playwright test --project scale

soak: ## Play 100,000 fresh histories, or COUNT of them
	go run ./oracle/histories -count $(or $(COUNT),100000)

replay: ## Play the history of one SEED, or a SCRIPT, and print all that happens
	go run ./oracle/histories $(if $(SCRIPT),-script $(SCRIPT),-seed $(or $(SEED),$(error give SEED=n or SCRIPT=file)))

mutants: ## Check that the oracle catches each mutant, or ONLY those with that in their name
	go run ./oracle/mutants $(ONLY)

# Every task needs only Go and Node, and installs the rest by itself.

GOLANGCI_VERSION := v2.15.0
GOLANGCI := build/golangci-lint-$(GOLANGCI_VERSION)

.DEFAULT_GOAL := help
.PHONY: help build server test lint test-go test-conformance soak replay mutants

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

node_modules: package.json package-lock.json
	npm ci --ignore-scripts
	@touch $@

$(GOLANGCI):
	GOBIN=$(CURDIR)/build go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv build/golangci-lint $@

build: node_modules ## Build the npm package into dist/
	npm run --silent prepare

server: ## Build the development server, build/tabstep-dev
	go build -o build/tabstep-dev ./cmd/tabstep-dev

test: lint test-go test-conformance ## Run the linters and every test

lint: build $(GOLANGCI) ## Run golangci-lint, Biome and tsc
	$(GOLANGCI) run ./...
	GOOS=js GOARCH=wasm $(GOLANGCI) run ./wasm/... ./runtime/... ./internal/...
	npx biome ci --error-on-warnings
	npx tsc -p web/src/workers

test-go: ## Run the Go tests
	go test ./...

test-conformance: node_modules server ## Run Electric's own client against the development server
	node --test web/conformance/*.test.mjs

soak: ## Play 100,000 fresh histories, or COUNT of them
	go run ./oracle/histories -count $(or $(COUNT),100000)

replay: ## Play the history of one SEED, or a SCRIPT, and print all that happens
	go run ./oracle/histories $(if $(SCRIPT),-script $(SCRIPT),-seed $(or $(SEED),$(error give SEED=n or SCRIPT=file)))

mutants: ## Check that the oracle catches each mutant, or ONLY those with that in their name
	go run ./oracle/mutants $(ONLY)

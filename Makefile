# Everything that these targets make goes into .build/ and dist/.
# docs/contributors/contributing.md explains them.

.DEFAULT_GOAL := help
.NOTPARALLEL:

# The flags that charmpack builds with. Using them everywhere compiles each
# package once.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

BIN     := $(CURDIR)/.build/bin
MODULES := . tests tests/certmanager
ARCH    := $(shell go env GOHOSTARCH)
SAY     := @printf '==> %s\n'

HOOKS     ?= 100000
SEEDS     ?= $(if $(filter 0,$(HOOKS)),1-200,1-)
JOBS      ?= $(shell getconf _NPROCESSORS_ONLN)
TESTFLAGS ?=

.PHONY: help demo playground test test-cert-manager test-istio test-release soak bench lint pack publish integration clean
.PHONY: build test-parts demo-parts playground-parts charms charmpack

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile

demo: demo-parts ## Deploy, relate, serve HTTPS and remove the relation, on this machine
	$(SAY) 'Building the demo'
	@go -C tests build -o "$(BIN)/demo" ./demo
	@exec "$(BIN)/demo"

# Standard input and output are left to the user's commands.
playground: ## Open a shell in which juju, kubectl and curl reach the demo's servers
	@$(MAKE) --no-print-directory playground-parts </dev/null >&2
	@exec "$(BIN)/playground"

# The compiler and the tests are faster when they collect garbage less often. They
# leave go vet to make lint.
test test-cert-manager test-istio test-release: export GOGC ?= 300

# The packages named before ./... wait the longest. They start first, so that no
# core idles while they end.
test: test-parts ## Run every test but those of the next three targets
	$(SAY) 'Testing the library, the charms and the commands'
	@PATH="$(BIN):$$PATH" go test -vet=off -p=3 -timeout=30m $(TESTFLAGS) ./lib/workload ./charm/simulation ./...
	$(SAY) 'Testing the packed charms on a real API server'
	@go -C tests test -vet=off -count=1 -p=3 -parallel=4 -timeout=40m $(TESTFLAGS) ./e2e ./acme ./playground ./stories ./...

# These tests share the helpers of tests/e2e, so they are picked out by their names.
CERT_MANAGER_TESTS = $(shell grep -o '^func Test[[:alnum:]_]*' tests/e2e/certmanager_test.go | cut -c6- | paste -sd'|')

test-cert-manager: demo-parts ## Test tls-issuer against cert-manager's real controllers
	@scripts/tools certmanager
	$(SAY) 'Testing tls-issuer against cert-manager'
	@go -C tests test -vet=off -tags certmanager -count=1 -parallel=4 -timeout=20m -run='$(CERT_MANAGER_TESTS)' $(TESTFLAGS) ./e2e

test-istio: ## Test the charms against a real istiod
	@scripts/tools kubernetes istiod certmanager
	$(SAY) 'Testing the charms against istiod'
	@go -C tests test -vet=off -tags istio -count=1 -parallel=4 -timeout=30m $(TESTFLAGS) ./istio

test-release: demo-parts ## Check that what users wrote for the last release, and what it stored, still work
	@scripts/tools apidiff certmanager
	$(SAY) 'Comparing with the last release'
	@go -C tests test -vet=off -tags release -count=1 -parallel=4 -timeout=20m $(TESTFLAGS) ./releases

soak: ## Run HOOKS hooks of random histories against gateway-tls and tls-issuer
	@go test -c -o "$(BIN)/simulation" ./charm/simulation
	@cd charm/simulation && seq $(JOBS) | xargs -P $(JOBS) -I JOB "$(BIN)/simulation" -test.run=TestHistories \
		-seeds=$(SEEDS) -hooks=$(HOOKS) -jobs=$(JOBS) -job=JOB

bench: demo-parts ## Measure hooks; with PEER=dir, beside another charm
	@go -C tests run ./bench $(if $(PEER),-peer "$$(realpath -e -- "$$PEER")")

# golangci-lint caches findings with their absolute paths, so each place where a
# checkout stands needs a cache of its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.build/lint-cache$(CURDIR)
lint: ## Run go vet and golangci-lint in every module, and check scripts and workflows
	@scripts/tools golangci-lint shellcheck actionlint
	@set -e; for module in $(MODULES); do \
		printf '==> Linting %s\n' "$$module"; \
		(cd "$$module" && go vet -tags certmanager,istio,release ./... && "$(BIN)/golangci-lint" run --allow-serial-runners ./...); \
	done
	$(SAY) 'Linting the scripts and workflows'
	@test ! -x "$(BIN)/shellcheck" || "$(BIN)/shellcheck" .ci/run $$(grep -l '^#!' scripts/*)
	@test ! -x "$(BIN)/actionlint" || PATH="$(BIN):$$PATH" actionlint
	@! command -v terraform >/dev/null || terraform fmt -check -recursive terraform

# pack-charms ARCHITECTURES,FOLDER
define pack-charms
	@"$(BIN)/charmpack" pack --arch $(1) -o $(2) --main ./hooks/gateway-tls .
	@"$(BIN)/charmpack" pack --arch $(1) -o $(2) --main ./hooks/tls-issuer charm/issuer
	@"$(BIN)/charmpack" pack --arch $(1) -o $(2) --main ./hooks/istio-ca charm/istioca
endef
RELEASE_ARCHES := amd64,arm64

pack: charmpack ## Write the charms, for amd64 and arm64, into dist/
	$(SAY) 'Packing the charms for $(RELEASE_ARCHES)'
	$(call pack-charms,$(RELEASE_ARCHES),dist)

publish: ## Pack, then upload and release to Charmhub on CHANNEL
	@scripts/publish "$$CHANNEL"

integration: ## Run the lifecycle stories on MicroK8s, with the real juju and kubectl
	@scripts/check-microk8s
	@$(MAKE) --no-print-directory charms
	@go -C tests test ./stories -count=1 -parallel=1 -timeout=3h -v -microk8s

clean: ## Remove .build/ and dist/
	rm -rf .build dist

build: test-parts ## Set up all that the tests need, without running them
	@scripts/tools certmanager

test-parts: demo-parts
	@scripts/tools keytool openssl curl jq prometheus pebble
	$(SAY) 'Building the example web application'
	@go build -o "$(BIN)/sample-server" ./examples/web-app/sample-server
	@"$(BIN)/charmpack" pack --arch $(ARCH) -o .build/charms examples/web-app

playground-parts: demo-parts
	@scripts/tools curl jq openssl
	$(SAY) 'Building the playground'
	@go -C tests build -o "$(BIN)/playground" ./playground

demo-parts: charms
	@scripts/tools kubernetes traefik
	$(SAY) 'Building minijuju'
	@go build -o "$(BIN)/minijuju" ./cmd/minijuju

charms: charmpack
	$(SAY) 'Packing the charms for $(ARCH) (a minute or two, the first time)'
	$(call pack-charms,$(ARCH),.build/charms)
	@"$(BIN)/charmpack" pack --arch $(ARCH) -o .build/charms examples/hello

charmpack:
	$(SAY) 'Building charmpack'
	@go build -o "$(BIN)/charmpack" ./cmd/charmpack

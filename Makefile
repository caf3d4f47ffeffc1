# Needs Go and make, nothing else. Every build but a release uses Go's default flags, so they share one cache.

BIN := $(CURDIR)/bin
GOBUILD := go run ./hack/gobuild

# Set KUBEBUILDER_ASSETS to a folder with etcd, kube-apiserver, kube-controller-manager and kubectl to
# use another Kubernetes version. Otherwise they are built from source, once.
ifeq ($(KUBEBUILDER_ASSETS),)
export KUBEBUILDER_ASSETS := $(BIN)/servers
SERVERS := $(BIN)/servers/etcd
endif

.PHONY: help
help: ## List the targets.
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "  %-18s %s\n", $$1, $$2}' Makefile

.PHONY: build
build: ## Build both programs, and the demo, into bin/.
	@$(GOBUILD) vapmirror . "$(BIN)/" "" ./cmd/... ./hack/demo

.PHONY: release
release: ## Write archives, the chart and checksums to dist/. Needs VERSION=v1.2.3; PLATFORMS="os/arch ..." selects.
	@hack/release.sh "$(VERSION)"

.PHONY: demo
demo: $(SERVERS) build ## Tell the whole story on a real API server. STAY=1 leaves it up for kubectl.
	@"$(BIN)/demo" $(if $(STAY),--stay)

.PHONY: test
test: $(SERVERS) build ## Run the unit and end-to-end tests.
	go test -timeout 40m ./internal/... ./api/... ./cmd/...
	go test -timeout 40m -count 1 -p 1 -parallel 12 ./test/... $(TESTFLAGS)

# The program starts slowly under the race detector, so only the transcripts that work in parallel run there.
RACE_TRANSCRIPTS := TestTranscripts/^(check-reuse|coverage-state|repository-overlays|scan)$$

.PHONY: test-race
test-race: ## Run the tests of the packages that share state between goroutines under the race detector.
	go test -race -timeout 40m $(addprefix ./internal/,apiserver/... input/... inventory operator/controller scan/...) $(TESTFLAGS)
	go test -race -timeout 40m ./internal/cli -run '$(RACE_TRANSCRIPTS)' $(TESTFLAGS)

.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME, by default 1m. FUZZ=REGEXP selects targets.
	@grep -rEo '^func Fuzz\w+' --include '*_test.go' internal | sed 's|/[^/]*:func | |' | grep -E '$(or $(FUZZ),.)' | \
	while read -r package target; do \
		echo "$$package $$target" && go test "./$$package" -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),1m) $(TESTFLAGS) || exit; \
	done

.PHONY: test-release
test-release: $(SERVERS) build ## Build the image's programs, an archive and a go install, and use each.
	go test -timeout 40m -count 1 ./test/release -static $(TESTFLAGS)

# The kubelet comes with a control plane and a scheduler of its own version.
NODE_KUBERNETES := 1.34
NODE_ASSETS := $(BIN)/node/kubernetes-$(NODE_KUBERNETES)

.PHONY: test-node
test-node: $(NODE_ASSETS)/bin/kubelet build ## Run the image and the chart on a node in QEMU. See CONTRIBUTING.md for what it needs.
	KUBEBUILDER_ASSETS="$(NODE_ASSETS)/bin" go test -timeout 90m -count 1 -v ./test/node -node $(TESTFLAGS)

$(NODE_ASSETS)/bin/kubelet:
	micromamba create -qy -p "$(NODE_ASSETS)" -c conda-forge kubernetes-server=$(NODE_KUBERNETES) kubernetes-client=$(NODE_KUBERNETES) etcd

.PHONY: bench
bench: $(SERVERS) build ## Measure time and memory. BENCH=REGEXP selects benchmarks.
	go test -timeout 2h -run '^$$' -bench '$(or $(BENCH),.)' ./test/bench $(TESTFLAGS)

.PHONY: lint
lint: $(BIN)/golangci-lint ## Run golangci-lint and go vet.
	"$(BIN)/golangci-lint" run
	go vet ./...

.PHONY: generate
generate: $(BIN)/controller-gen ## Write the generated files.
	"$(BIN)/controller-gen" object crd paths=./api/... output:crd:dir=config/crd
	go run ./hack/reference config/crd docs/reference
	cp config/crd/*.yaml config/rbac/*.yaml config/configmap-keep-alive.yaml config/chart/files/

.PHONY: install-manifests
install-manifests: generate ## Write the plain manifests from the chart. Needs helm.
	helm template vapmirror config/chart --namespace vapmirror-system --kube-version 1.30.0 > config/install/vapmirror.yaml

# The last release must be the one in go.mod.
RELEASES := v1.30.14 v1.31.14 v1.32.13 v1.33.13 v1.34.4 v1.35.4 v1.36.3 v1.37.2

.PHONY: api-tables
api-tables: ## Write the tables of what each Kubernetes version serves. Downloads each release.
	go run ./hack/apitables internal/input/kinds/tables_generated.go $(RELEASES)

.PHONY: verify-generated
verify-generated: ## Fail if a generated file or go.mod is out of date.
	@before=$$(git ls-files -co --exclude-standard | git hash-object --stdin-paths) && $(MAKE) -s generate && \
	test "$$before" = "$$(git ls-files -co --exclude-standard | git hash-object --stdin-paths)" || \
	{ git status --short; echo "Generated files were out of date: commit what make generate writes."; exit 1; }
	go mod tidy -diff

KUBERNETES := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' hack/tools/servers/go.mod)
STAMP := $(foreach package,k8s.io/component-base/version k8s.io/client-go/pkg/version,\
	-X $(package).gitVersion=$(KUBERNETES) -X $(package).gitMajor=1 -X $(package).gitMinor=$(word 2,$(subst ., ,$(KUBERNETES))))

$(BIN)/servers/etcd: hack/tools/servers/go.mod
	@$(GOBUILD) "Kubernetes $(KUBERNETES) and etcd (once)" hack/tools/servers "$(BIN)/servers/" "-s -w $(STAMP)" tool
	@mv "$(BIN)/servers/server" "$@"

$(BIN)/controller-gen: hack/tools/codegen/go.mod
	@$(GOBUILD) controller-gen hack/tools/codegen "$(BIN)/" "" tool

$(BIN)/golangci-lint: hack/tools/lint/go.mod
	@$(GOBUILD) golangci-lint hack/tools/lint "$(BIN)/" "" tool

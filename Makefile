# Needs Go and make, nothing else. Kubernetes is compiled with Go's default flags, so that builds share one cache. Only a
# release and the race detector need their own.

BIN := $(CURDIR)/bin
GOBUILD := go run ./hack/gobuild

# Kustomize can load Go plugins, which vapmirror never allows. Merely importing that code makes each link go through the
# C linker and take twice as long. The tag changes three of Kustomize's packages, and those of ours that use them.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support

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
	@$(GOBUILD) vapmirror . "$(BIN)/" -w ./cmd/... ./hack/demo

.PHONY: release
release: ## Write archives, the chart and checksums to dist/. Needs VERSION=v1.2.3; PLATFORMS="os/arch ..." selects.
	@hack/release.sh "$(VERSION)"

.PHONY: demo
demo: $(SERVERS) build ## Tell the whole story on a real API server. STAY=1 leaves it up for kubectl.
	@"$(BIN)/demo" $(if $(STAY),--stay)

packages = $(sort $(patsubst %/,%,$(dir $(shell find $(addprefix ./,$1) -name '*_test.go'))))
UNIT_PACKAGES = $(call packages,api cmd hack internal)
# The longest comes first, so that the others run beside it.
ALL_PACKAGES = ./test/e2e $(call packages,test) $(UNIT_PACKAGES)

# $(call gotest,PACKAGES,FLAGS) ends with the tests that were skipped, and why. vet is left to make lint.
gotest = "$(BIN)/gotestsum" --raw-command -- hack/gotest.sh "$1" -vet=off -count=1 -timeout=40m $2 $(TESTFLAGS)

# These assert how soon something happens, so they don't share the CPU with the rest.
TIMED_TESTS := ^Test(Faults|Lease|LifeOfAnInstallation)$$

.PHONY: test-unit
test-unit: $(BIN)/gotestsum ## Run the packages' own tests, which need no server.
	@$(call gotest,$(UNIT_PACKAGES),-short -skip '^TestTranscripts$$')

.PHONY: test test-long
test: SAMPLE := -short
test: ## Run every test, with a sample of each seeded sweep.
test-long: ## Run every test at full depth.
test test-long: $(SERVERS) $(BIN)/gotestsum build
	@$(call gotest,./test/chart ./test/e2e ./test/faults,$(SAMPLE) -p 3 -run '$(TIMED_TESTS)')
	@$(call gotest,$(ALL_PACKAGES),$(SAMPLE) -parallel 4 -skip '$(TIMED_TESTS)')

# The program starts slowly under the race detector, so only the transcripts that work in parallel run there.
RACE_TRANSCRIPTS := TestTranscripts/^(check-reuse|coverage-state|repository-overlays|scan)$$
RACE_PACKAGES = $(call packages,$(addprefix internal/,apiserver input inventory operator/controller scan))
# The detector needs a build of its own, which is much quicker with Kubernetes left unoptimized.
RACETEST := go test -race -gcflags='k8s.io/...=-N -l -dwarf=false' -vet=off -short -timeout=40m

.PHONY: test-race
test-race: ## Run the tests of the packages that share state between goroutines under the race detector.
	$(RACETEST) $(RACE_PACKAGES) $(TESTFLAGS)
	$(RACETEST) ./internal/cli -run '$(RACE_TRANSCRIPTS)' $(TESTFLAGS)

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
	"$(BIN)/controller-gen" crd paths=./hack/reference/files output:crd:dir="$(BIN)/file-kinds"
	go run ./hack/reference "$(BIN)/file-kinds"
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
	@$(GOBUILD) controller-gen hack/tools/codegen "$(BIN)/" -s tool

$(BIN)/golangci-lint: hack/tools/lint/go.mod
	@$(GOBUILD) golangci-lint hack/tools/lint "$(BIN)/" -s tool

$(BIN)/gotestsum: hack/tools/test/go.mod
	@$(GOBUILD) gotestsum hack/tools/test "$(BIN)/" -s tool

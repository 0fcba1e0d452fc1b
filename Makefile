# One set of compiler flags for build, test and image: each further set compiles Kubernetes again.
export CGO_ENABLED := 0

VERSION ?= $(shell sed -n 's/^appVersion: //p' manifests/chart/Chart.yaml)
KUBERNETES := $(shell awk '$$1 == "k8s.io/kubernetes" { print substr($$2, 2) }' go.mod)
LDFLAGS := -s -w \
	-X github.com/bulkhead-scheduler/bulkhead/internal/version.release=v$(VERSION) \
	-X k8s.io/component-base/version.gitVersion=v$(KUBERNETES)
GO_BUILD := go build -ldflags '$(LDFLAGS)'
BIN ?= bin
HELM ?= bin/tools/helm

.DEFAULT_GOAL := help
.PHONY: help
help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Go decides whether a program is up to date.
.PHONY: FORCE
$(BIN)/bulkhead-%: FORCE
	$(GO_BUILD) -o $@ ./cmd/$*
$(BIN)/kubectl-bulkhead: FORCE
	$(GO_BUILD) -o $@ ./cmd/kubectl-bulkhead

# Each tool is pinned in a module of its own.
bin/tools/%: hack/tools/%/go.mod hack/tools/%/go.sum
	go -C hack/tools/$* build -o $(CURDIR)/$@ tool
	@touch $@

.PHONY: build
build: $(BIN)/bulkhead-scheduler $(BIN)/bulkhead-lab $(BIN)/kubectl-bulkhead ## Build the three programs into bin/

.PHONY: install
install: ## Build them into GOBIN
	$(MAKE) build BIN=$(or $(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin)

.PHONY: demo
demo: $(BIN)/bulkhead-lab ## Watch Bulkhead place pods on a real control plane
	$< run separation

.PHONY: test
test: $(HELM) ## Run the unit and integration tests
	go test -ldflags '-s -w' -timeout 40m ./...

.PHONY: bench
bench: $(BIN)/bulkhead-lab ## Compare Bulkhead's speed with default-scheduler's
	$< bench

.PHONY: generate
generate: manifests/install.yaml ## Regenerate deep copies, the CRD and install.yaml

.PHONY: crd
crd: bin/tools/controller-gen
	$< object crd paths=./pkg/apis/... output:crd:dir=manifests/chart/files

manifests/install.yaml: crd $(HELM)
	$(HELM) template bulkhead manifests/chart --namespace bulkhead-system --set renderNamespace=true \
		--kube-version $(KUBERNETES) --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy >$@.new
	mv $@.new $@

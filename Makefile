# One set of compiler flags for build, test and image: each further set compiles Kubernetes again.
export CGO_ENABLED := 0

VERSION ?= $(shell sed -n 's/^appVersion: //p' manifests/chart/Chart.yaml)
KUBERNETES := $(shell awk '$$1 == "k8s.io/kubernetes" { print substr($$2, 2) }' go.mod)
LDFLAGS := -s -w \
	-X github.com/bulkhead-scheduler/bulkhead/internal/version.release=v$(VERSION) \
	-X k8s.io/component-base/version.gitVersion=v$(KUBERNETES)
GO_BUILD := go build -ldflags '$(LDFLAGS)'
PROGRAMS := bulkhead-scheduler bulkhead-controller bulkhead-lab kubectl-bulkhead kubectl_complete-bulkhead
# The commit of the last release. Some targets build it from this repository's history.
RELEASE := 8d8f61a
BIN ?= bin
HELM ?= bin/tools/helm
export HELM KUBERNETES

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
# kubectl asks a program of this name for the plugin's completions.
$(BIN)/kubectl_complete-bulkhead: | $(BIN)/kubectl-bulkhead
	ln -sf kubectl-bulkhead $@

# Each tool is pinned in a module of its own.
bin/tools/%: hack/tools/%/go.mod hack/tools/%/go.sum
	go -C hack/tools/$* build -o "$(CURDIR)/$@" tool
	@touch $@

.PHONY: build
build: $(PROGRAMS:%=$(BIN)/%) ## Build the programs into bin/

.PHONY: install
install: build ## Copy them into GOBIN
	dir="$(or $(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin)" && mkdir -p "$$dir" && \
		cp -fP $(PROGRAMS:%=$(BIN)/%) "$$dir"

.PHONY: demo
demo: $(BIN)/bulkhead-lab ## Watch Bulkhead place pods and hold a drain, on a real control plane, beside stock Kubernetes
	$< run separation drain-held
	@echo "That drain and a database's, beside stock Kubernetes. A pod that stops abruptly has no preStop hook, and so fails requests."
	@echo "A replica-second is one second in which a service has no Ready pod, or the database lacks a member of its quorum."
	$< run --compare drain-held drain-quorum

.PHONY: test
test: $(HELM) ## Run the unit and integration tests
	go test -vet=off -ldflags '-s -w' -timeout 40m ./...

.PHONY: test-unit
test-unit: ## Run only the tests that start no control plane
	go test -vet=off -ldflags '-s -w' $$(go list ./... | grep -v /test/integration)

.PHONY: test-race
test-race: ## Run the scheduler's and the controller's tests under the race detector (needs a C compiler; compiles them again)
	CGO_ENABLED=1 go test -race -vet=off -timeout 30m ./pkg/... ./internal/scheduler/... ./internal/controller/...

.PHONY: test-alerts
test-alerts: ## Check the alert rules (needs promtool)
	@command -v promtool >/dev/null || { echo "promtool is missing: it comes with Prometheus" >&2; exit 1; }
	promtool check rules manifests/chart/files/alerts.yaml
	promtool test rules hack/alerts/test.yaml

.PHONY: test-browser
test-browser: ## Open the HTML report in a browser (needs chromium)
	@command -v chromium >/dev/null || { echo "chromium is missing: Debian has a package of that name" >&2; exit 1; }
	go test -vet=off -ldflags '-s -w' -tags browser -count 1 ./internal/kubectl/picture

.PHONY: bench
bench: $(BIN)/bulkhead-lab ## Compare Bulkhead's speed with default-scheduler's
	$< bench $(BENCH_FLAGS)

.PHONY: generate
generate: bin/tools/controller-gen $(HELM) ## Regenerate deep copies, the CRDs, the install files and the manual's tables
	$< object crd paths=./pkg/apis/... paths=./internal/apis/... output:crd:dir=manifests/chart/files
	hack/render.sh manifests/chart manifests
	go run ./hack/tables docs/names.md docs/operations.md

.PHONY: verify
verify: bin/tools/golangci-lint bin/tools/apidiff bin/tools/actionlint ## Lint, and check generated files, modules, and the Go API against the last release
	hack/verify-generated.sh
	hack/verify-api.sh $(RELEASE)
	for module in . hack/tools/*; do go -C $$module mod tidy -diff || exit; done
	bin/tools/actionlint -shellcheck= -pyflakes=
	go vet ./...
	$< run

include hack/release/release.mk

# Without access to a registry, set NODE_IMAGE, KIND_CONFIG and WORKLOAD_IMAGE.
WORKLOAD_IMAGE ?= registry.k8s.io/pause:3.10
KIND_FLAGS = --node-image=$(NODE_IMAGE) --kind-config=$(KIND_CONFIG) --workload-image=$(WORKLOAD_IMAGE) \
	--scheduler-binary=$(LINUX)/bulkhead-scheduler

# Comes first, so that no one waits for a build only to learn this.
.PHONY: docker
docker:
	@docker ps >/dev/null 2>&1 || { echo "kind needs Docker: install it, and start it" >&2; exit 1; }

.PHONY: kind-up
kind-up: docker image $(HELM) ## Create a kind cluster with Bulkhead installed (needs Docker)
	go run ./hack/kind up $(KIND_FLAGS)

.PHONY: kubectl
kubectl:
	@command -v kubectl >/dev/null || { echo "kubectl is missing: these tests use it as a user would" >&2; exit 1; }

.PHONY: kind-test
kind-test: kubectl kind-up build bin/tools/released/image.tar ## Test adoption under traffic, upgrades and failover on it, then the scenarios on a second one (needs Docker, kubectl and the history)
	go test -vet=off -count=1 -timeout 60m -v -bench Race -benchtime 20x $(TEST_FLAGS) ./test/kind -args --kind-workload-image=$(WORKLOAD_IMAGE)
	$(BIN)/bulkhead-lab run --backend kind $(KIND_FLAGS)

.PHONY: kind-down
kind-down: docker ## Delete that cluster
	go run ./hack/kind down

bin/tools/karpenter-crds.yaml: bin/tools/karpenter
	module=$$(go -C hack/tools/karpenter list -m -f '{{.Dir}}' sigs.k8s.io/karpenter) && \
		cat "$$module"/pkg/apis/crds/*.yaml "$$module"/kwok/apis/crds/*.yaml >$@.new
	mv $@.new $@

.PHONY: test-karpenter
test-karpenter: $(BIN)/bulkhead-lab bin/tools/karpenter bin/tools/karpenter-crds.yaml ## Run the scenarios that need the real Karpenter
	$< run --karpenter bin/tools/karpenter --karpenter-crds bin/tools/karpenter-crds.yaml $(wildcard scenarios/karpenter-*.yaml)

bin/tools/argo-rollouts-crds.yaml: bin/tools/argo-rollouts
	module=$$(go -C hack/tools/argo-rollouts list -m -f '{{.Dir}}' github.com/argoproj/argo-rollouts) && \
		for crd in "$$module"/manifests/crds/*-crd.yaml; do echo ---; cat "$$crd"; done >$@.new
	mv $@.new $@

.PHONY: compare-descheduler
compare-descheduler: $(BIN)/bulkhead-lab bin/tools/descheduler ## Play three stories of moves with the real descheduler too
	$< run --compare --descheduler bin/tools/descheduler move-in move-home move-zone

# The benchmark peer is built on Kubernetes 1.34, and so takes a cold build of its own.
.PHONY: bench-peer
bench-peer: $(BIN)/bulkhead-lab bin/tools/scheduler-plugins ## Add the scheduler of sigs.k8s.io/scheduler-plugins to the comparison
	$< bench --scheduler bulkhead,default-scheduler,scheduler-plugins=bin/tools/scheduler-plugins $(BENCH_FLAGS)

.PHONY: compare-trimaran
compare-trimaran: $(BIN)/bulkhead-lab bin/tools/scheduler-plugins ## Replay five hours of usage in ten minutes, with its Trimaran plugin too
	$< replay --minutes 300 --trimaran bin/tools/scheduler-plugins $(REPLAY_FLAGS)

OLD_APISERVER ?= bin/tools/kubernetes-1.34/bin/kube-apiserver
bin/tools/kubernetes-1.34/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "A 1.34 kube-apiserver is missing: install micromamba, which fetches one, or set OLD_APISERVER to its path." >&2; exit 1; }
	micromamba create -y -q -p $(CURDIR)/bin/tools/kubernetes-1.34 -c conda-forge kubernetes-server=1.34.3

RELEASED := bin/tools/released/.source
# This file names the commit, so that a new release replaces what was built from the last.
UNPACKED := bin/tools/released/$(RELEASE)
$(UNPACKED):
	rm -rf $(@D) && mkdir -p $(RELEASED) && git archive $(RELEASE) | tar -x -C $(RELEASED)
	touch $@
bin/tools/released/bulkhead-scheduler bin/tools/released/bulkhead-controller bin/tools/released/kubectl-bulkhead: $(UNPACKED)
	$(MAKE) -C $(RELEASED) BIN=$(abspath $(@D)) $(abspath $@)
bin/tools/released/image.tar: $(UNPACKED)
	$(MAKE) -C $(RELEASED) image IMAGE=bulkhead-scheduler:released
	mv $(RELEASED)/dist/*.image.tar $@

.PHONY: test-faults
test-faults: kubectl $(OLD_APISERVER) bin/tools/released/bulkhead-scheduler bin/tools/released/bulkhead-controller bin/tools/metrics-server bin/tools/descheduler bin/tools/argo-rollouts-crds.yaml ## Run the long tests: outages, races, 100,000 pods and older clusters (needs kubectl, micromamba and the history)
	OLD_APISERVER=$(abspath $(OLD_APISERVER)) RELEASED=$(abspath bin/tools/released) METRICS_SERVER=$(abspath bin/tools/metrics-server) \
		DESCHEDULER=$(abspath bin/tools/descheduler) ARGO_ROLLOUTS=$(abspath bin/tools/argo-rollouts) \
		go test -vet=off -ldflags '-s -w' -tags faults -count 1 -timeout 120m -v $(TEST_FLAGS) ./test/faults
	$(if $(TEST_FLAGS),,go test -vet=off -ldflags '-s -w' -count 1 -run 'AdmissionEqualsStamp|LargestPolicy' ./test/integration -long)

.PHONY: test-oldest
test-oldest: $(OLD_APISERVER) ## Run the admission oracle and the five steps against the real Kubernetes 1.34 (needs micromamba)
	OLD_APISERVER=$(abspath $<) go test -vet=off -ldflags '-s -w' -count 1 -run 'AdmissionEqualsStamp/webhook|AdmissionChoosesPods/webhook|ChartShapesSettle' ./test/integration -long

# Building and publishing a release. The Makefile includes this file.

# The image is REGISTRY/bulkhead-scheduler, and the chart REGISTRY/charts/bulkhead.
REGISTRY ?= ghcr.io/bulkhead-scheduler
# The krew manifest expects the files of dist/release at this URL.
DOWNLOADS ?= https://github.com/bulkhead-scheduler/bulkhead/releases/download/v$(VERSION)
IMAGE_ARCHES ?= amd64 arm64
PLUGIN_PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
# Otherwise the tar of macOS adds a "._" file beside each file.
export COPYFILE_DISABLE := 1

OS ?= $(shell go env GOOS)
ARCH ?= $(shell go env GOARCH)
IMAGE ?= bulkhead-scheduler:$(VERSION)
LINUX := dist/bulkhead_$(VERSION)_linux_$(ARCH)
DIST := bulkhead_$(VERSION)_$(OS)_$(ARCH)

.PHONY: image
image: ## Build the image for ARCH, named IMAGE, as an archive in dist/
	GOOS=linux GOARCH=$(ARCH) $(MAKE) BIN=$(LINUX) $(LINUX)/bulkhead-scheduler $(LINUX)/bulkhead-controller
	go run ./hack/image archive $(LINUX)/bulkhead-scheduler $(IMAGE) >$(LINUX).image.tar

.PHONY: dist
dist: ## Pack the programs for OS and ARCH into dist/, with checksums
	GOOS=$(OS) GOARCH=$(ARCH) $(MAKE) BIN=dist/$(DIST) build
	cp LICENSE dist/$(DIST)
	tar -C dist/$(DIST) -czf dist/$(DIST).tar.gz $(PROGRAMS) LICENSE
	cd dist && $(SHA256SUM) *.tar.gz >checksums.txt

.PHONY: release
release: $(HELM) bin/tools/cyclonedx-gomod ## Build every file of a release into dist/release
	for arch in $(IMAGE_ARCHES); do $(MAKE) dist OS=linux ARCH=$$arch || exit; done
	for platform in $(PLUGIN_PLATFORMS); do \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(GO_BUILD) -o dist/bulkhead_$(VERSION)_$$platform/ ./cmd/kubectl-bulkhead || exit; \
	done
	VERSION='$(VERSION)' REGISTRY='$(REGISTRY)' DOWNLOADS='$(DOWNLOADS)' IMAGE_ARCHES='$(IMAGE_ARCHES)' \
		PLUGIN_PLATFORMS='$(PLUGIN_PLATFORMS)' SHA256SUM='$(SHA256SUM)' hack/release/package.sh

# crane speaks plain HTTP to a registry on loopback by itself. Helm has to be told.
HELM_PUSH_FLAGS ?= $(if $(filter localhost:% 127.0.0.1:%,$(REGISTRY)),--plain-http)

.PHONY: push
push: bin/tools/crane release ## Build the release, and send its image and chart to REGISTRY (needs no Docker)
	$< push dist/image $(REGISTRY)/bulkhead-scheduler:$(VERSION)
	$(HELM) push dist/release/bulkhead-$(VERSION).tgz oci://$(REGISTRY)/charts $(HELM_PUSH_FLAGS)

.PHONY: test-release
test-release: kubectl bin/tools/karpenter-crds.yaml ## Push a release to a registry on loopback, and follow the README and the guides with it (needs Linux, kubectl and curl)
	go test -vet=off -ldflags '-s -w' -tags release -count 1 -parallel 4 -timeout 120m -v $(TEST_FLAGS) ./test/release

.PHONY: vulncheck
vulncheck: bin/tools/govulncheck ## Look for known vulnerabilities in the programs (fetches Go's vulnerability database)
	$< ./cmd/...

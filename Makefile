# Nothing here needs cgo, and one setting for all targets means one set of compiled packages.
export CGO_ENABLED := 0

# `make lint` runs go vet, which would otherwise check every dependency before the first test.
TEST := test -vet=off
# Tests under e2e run programs that go test cannot see, so their results are never cached.
E2E := -vet=off -count=1 -p=1 -timeout=40m
MODULES := . hack e2e
TOOLS := etcd kube-apiserver kube-controller-manager kubectl rollouts-controller argocd kustomize helm3 helm4

# The race detector needs cgo. Its tests and its binary share one set of flags, and so of compiled packages.
RACE := CGO_ENABLED=1 go
RACE_BINARY := $(CURDIR)/bin/race/standdown
# The packages that start or guard goroutines, and transform, whose functions run in those of another.
CONCURRENT = ./transform $(shell go list -f '{{.ImportPath}} {{.Imports}}' ./... | awk '/[[ \/]sync[] \/]/ {print $$1}')

.PHONY: build test test-quick test-e2e test-race test-image test-ci test-node test-versions test-neighbours tools lint generate demo picture bench help

build: ## build bin/standdown
	go build -o bin/standdown ./cmd/standdown

test: test-quick test-e2e ## run the quick tests and the stories; the first run builds the test programs

test-quick: ## run the tests that need only Go
	go $(TEST) ./...
	go -C hack $(TEST) ./...
	go -C e2e $(TEST) -count=1 ./tools

# The list compiles on every core what -p=1 would compile on one.
test-e2e: tools
	@go -C e2e list -deps -test -export ./... >/dev/null
	go -C e2e test $(E2E) ./...

test-race: ## run the concurrent code's quick tests under the race detector, which needs a C compiler
	$(RACE) $(TEST) -race $(CONCURRENT)
	$(RACE) build -race -ldflags='-s -w' -o "$(RACE_BINARY)" ./cmd/standdown

test-image: tools ## test the image of both architectures
	STANDDOWN_TEST_BOTH_ARCHITECTURES=1 go -C e2e test $(E2E) ./image

test-ci: test-quick test-race ## make test, test-race and test-image in one, with the bed's controllers under the race detector
	STANDDOWN_BED_RACE="$(RACE_BINARY)" STANDDOWN_TEST_BOTH_ARCHITECTURES=1 $(MAKE) test-e2e

# What only a real node can show, and both hooks as real Jobs.
NODE_STORIES := ^TestNode|^TestPods(ServeOnTheWay(In|Back)$$|MakeRoom(OnAFullNode|AtAHostPort)|DelayNoTeardown)|^TestBed|^TestPluginMarkModeDrainsAfterEachRelease

test-node: tools ## run stories on a real node, with real requests; needs Linux, root and containerd
	@go -C e2e run ./tools/build kubelet kube-scheduler kube-proxy >/dev/null
	go -C e2e test $(E2E) -tags=node -run='$(NODE_STORIES)' .
	go -C e2e test $(E2E) -tags=node -run='^TestManual' .

# A release and the way back, with the plugin and with the guard, and what differs between versions.
STORIES := ^TestPlugin(ReleasesNeverDouble|Mark|RemovalOnRevisionTwo)|^TestGuard(Release|Removal|AndThePlugin|IsCalledOnly)|^TestPodsServeOnTheWay
STORIES_newest := |^TestPolicy

test-versions: test-versions-oldest test-versions-newest ## run the main stories on the oldest and the newest Kubernetes, Argo CD and Argo Rollouts

test-versions-%:
	STANDDOWN_BED_VERSIONS=$* $(MAKE) tools
	STANDDOWN_BED_VERSIONS=$* go -C e2e test $(E2E) -tags=$* -run='$(STORIES)$(STORIES_$*)' .

test-neighbours: tools ## run the stories with Flux and KEDA; the first run builds those two
	@go -C e2e run ./tools/build kustomize-controller keda-operator >/dev/null
	go -C e2e test $(E2E) -tags=neighbours ./neighbours

tools: ## build and cache the test programs
	@go -C e2e run ./tools/build $(TOOLS) >/dev/null

lint: ## run the type check and golangci-lint
	linter=$$(go -C e2e run ./tools/build golangci-lint) && for module in $(MODULES); do \
		(cd $$module && go build ./... && go vet ./... && go vet -tags=node ./... && "$$linter" run) || exit; \
	done

generate: ## rewrite the files that are generated from the code
	go -C hack run ./chartgen
	go -C hack run ./docgen

demo: tools ## run a release and the way back, with and without standdown, and print the pod counts
	go -C e2e run ./demo

picture: tools ## redraw the README's picture from a run of the demo
	go -C e2e run ./demo -svg ../docs/pods.svg

bench: tools ## measure speed and memory beside the peers
	@go -C e2e run ./tools/build yq >/dev/null
	go -C e2e test $(E2E) -run='^$$' -bench=. ./bench/...

# IMAGE reaches the command through the environment, unexpanded, so neither make nor the shell reads it as code.
.PHONY: image
unexport IMAGE IMAGE_ARCH
image: export ONLY_ARCH := $(value IMAGE_ARCH)
image: export PUSH_TO := $(value IMAGE)
image: ## write the image to dist/standdown.oci.tar, or with IMAGE=REGISTRY/NAME:TAG push it; IMAGE_ARCH=amd64 builds only that
	go -C hack run ./image -push="$$PUSH_TO" -arch="$$ONLY_ARCH"

# GoReleaser is not one of the test programs, since it shares none of their libraries and only this target needs it.
GORELEASER := go run github.com/goreleaser/goreleaser/v2@v2.11.2

.PHONY: dist
unexport VERSION
dist: export DIST_VERSION := $(value VERSION)
dist: ## with VERSION=v1.2.3, write that version's binaries, image, chart and checksums to dist/
	@awk 'BEGIN {exit ENVIRON["DIST_VERSION"] !~ /^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$$/}' || \
		{ printf 'VERSION is "%s"; write it like v1.2.3 or v1.2.3-rc.1\n' "$$DIST_VERSION" >&2; exit 1; }
	rm -rf bin/dist
	helm=$$(go -C e2e run ./tools/build helm3) && HELM="$$helm" $(GORELEASER) release --snapshot --clean
	mv bin/dist/* dist/

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

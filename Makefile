# Nothing here needs cgo, and one setting for all targets means one set of compiled packages.
export CGO_ENABLED := 0

# Tests under e2e run programs that go test cannot see, so their results are never cached.
E2E := -count=1 -p=1 -timeout=40m
MODULES := . hack e2e
TOOLS := etcd kube-apiserver kube-controller-manager kubectl rollouts-controller argocd kustomize helm3 helm4 yq

# The race detector needs cgo. Its tests and its binary share one set of flags, and so of compiled packages.
RACE := CGO_ENABLED=1 go
RACE_BINARY = $(if $(shell command -v $(firstword $(shell go env CC))),$(CURDIR)/bin/race/standdown)
# The packages that start or guard goroutines, and transform, whose functions run in those of another.
CONCURRENT = ./transform $(shell go list -f '{{.ImportPath}} {{.Imports}}' ./... | awk '/[[ \/]sync[] \/]/ {print $$1}')

.PHONY: build test test-quick test-race test-versions tools lint generate demo picture bench help

build: ## build bin/standdown
	go build -o bin/standdown ./cmd/standdown

test: test-quick test-race tools ## run every test; the first run builds the test programs
	STANDDOWN_BED_RACE="$(RACE_BINARY)" go -C e2e test $(E2E) ./...

test-quick: ## run the tests that need only Go
	go test ./...
	go -C hack test ./...

test-race: ## run the concurrent code's quick tests under the race detector
ifeq ($(RACE_BINARY),)
	@echo "The race detector needs a C compiler, and $$(go env CC) was not found, so nothing runs under it." >&2
	@test -z "$(REQUIRE_RACE)"
else
	$(RACE) test -race $(CONCURRENT)
	$(RACE) build -race -ldflags='-s -w' -o "$(RACE_BINARY)" ./cmd/standdown
endif

# A release and the way back, with the plugin and with the guard, and what differs between versions.
STORIES := ^Test(ReleasesNeverDouble|MarkMode|MarkNeedsNoRule|RemovingTheRolloutOnRevisionTwo|GuardedRelease|GuardedRemoval|TheGuardAndThePlugin|TheGuardIsCalledOnly)
STORIES_newest := |^TestWithThePolicy

test-versions: test-versions-oldest test-versions-newest ## run the main stories on the oldest and the newest Kubernetes, Argo CD and Argo Rollouts

test-versions-%:
	STANDDOWN_BED_VERSIONS=$* $(MAKE) tools
	STANDDOWN_BED_VERSIONS=$* go -C e2e test $(E2E) -tags=$* -run='$(STORIES)$(STORIES_$*)' .

tools: ## build and cache the test programs
	@go -C e2e run ./tools/build $(TOOLS) >/dev/null

lint: ## run the type check and golangci-lint
	linter=$$(go -C e2e run ./tools/build golangci-lint) && for module in $(MODULES); do \
		(cd $$module && go build ./... && go vet ./... && "$$linter" run) || exit; \
	done

generate: ## rewrite the files that are generated from the code
	go -C hack run ./docgen

demo: tools ## run a release and the way back, with and without standdown, and print the pod counts
	go -C e2e run ./demo

picture: tools ## redraw the README's picture from a run of the demo
	go -C e2e run ./demo -svg ../docs/pods.svg

bench: tools ## measure speed and memory beside the peers
	go -C e2e test $(E2E) -run='^$$' -bench=. ./bench/...

# IMAGE reaches the command through the environment, unexpanded, so neither make nor the shell reads it as code.
.PHONY: image
unexport IMAGE
image: export PUSH_TO := $(value IMAGE)
image: ## write the image to dist/standdown.oci.tar, or with IMAGE=REGISTRY/NAME:TAG push it
	go -C hack run ./image -push="$$PUSH_TO"

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

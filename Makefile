# Nothing here needs cgo, and one setting for all targets means one set of compiled packages.
export CGO_ENABLED := 0

# Tests under e2e run programs that go test cannot see, so their results are never cached.
E2E := -count=1 -p=1 -timeout=40m
MODULES := . hack e2e
TOOLS := etcd kube-apiserver kube-controller-manager kubectl rollouts-controller argocd kustomize helm3 helm4 yq

.PHONY: build test test-quick tools lint generate demo picture bench help

build: ## build bin/standdown
	go build -o bin/standdown ./cmd/standdown

test: test-quick tools ## run every test; the first run builds the test programs
	go -C e2e test $(E2E) ./...

test-quick: ## run the tests that need only Go
	go test ./...
	go -C hack test ./...

tools: ## build and cache the test programs
	@go -C e2e run ./tools/build $(TOOLS) >/dev/null

lint: ## run the type check and golangci-lint
	linter=$$(go -C e2e run ./tools/build golangci-lint) && for module in $(MODULES); do \
		(cd $$module && go build ./... && go vet ./... && "$$linter" run) || exit; \
	done

generate: ## rewrite the files that are generated from the code
	go -C hack run ./docgen

demo: tools ## run one release with and without standdown, and print the pod counts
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
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-11s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

# Nothing here needs cgo, and one setting for all targets means one set of compiled packages.
export CGO_ENABLED := 0

# Tests under e2e run programs that go test cannot see, so their results are never cached.
E2E := -count=1 -p=1 -timeout=40m
TOOLS := etcd kube-apiserver kube-controller-manager kubectl rollouts-controller argocd kustomize helm3 helm4 yq

.PHONY: build test test-quick tools lint generate demo picture bench help

build: ## build bin/standdown
	go build -o bin/standdown ./cmd/standdown

test: test-quick tools ## run every test; the first run builds the test programs
	go test $(E2E) ./e2e/...

test-quick: ## run the tests that need only Go
	go test $$(go list ./... | grep -v /e2e)

tools: ## build and cache the test programs
	@go run ./e2e/tools/build $(TOOLS) >/dev/null

lint: ## run the type check and golangci-lint
	go build ./...
	go vet ./...
	linter=$$(go run ./e2e/tools/build golangci-lint) && "$$linter" run

generate: ## rewrite the files that are generated from the code
	go run ./internal/docgen

demo: tools ## run one release with and without standdown, and print the pod counts
	go run ./e2e/demo

picture: tools ## redraw the README's picture from a run of the demo
	go run ./e2e/demo -svg docs/pods.svg

bench: tools ## measure speed and memory beside the peers
	go test $(E2E) -run='^$$' -bench=. ./e2e/bench/...

# IMAGE reaches the command through the environment, unexpanded, so neither make nor the shell reads it as code.
.PHONY: image
unexport IMAGE
image: export PUSH_TO := $(value IMAGE)
image: ## write the image to dist/standdown.oci.tar, or with IMAGE=REGISTRY/NAME:TAG push it
	go run ./internal/image -push="$$PUSH_TO"

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-11s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.Print.*|os\.(Exit|Stdout|Stderr))$
          msg: only internal/cli prints or picks an exit code
    # Imports run one way. Each rule lists all of this module that a package may import.
    depguard:
      rules:
        upstream:
          deny:
            - {pkg: github.com/argoproj/argo-cd, desc: its dependency graph cannot be merged with ours}
            - {pkg: github.com/argoproj/argo-rollouts, desc: use the view in internal/pair}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test on a real API server}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test on a real API server}
        binary:
          files: ["!$test", "!**/e2e/**"]
          deny:
            - {pkg: github.com/argoproj/gitops-engine/pkg/sync, desc: it slows start-up; for tests only}
            - {pkg: github.com/standdown/standdown/e2e, desc: for tests only}
        leaves:
          list-mode: lax
          files: ["**/internal/pair/*.go", "**/internal/plan/*.go", "**/internal/finding/*.go", "**/internal/manifest/*.go", "!$test", "!**/e2e/**"]
          deny:
            - &module {pkg: github.com/standdown/standdown/, desc: "imports run one way: see docs/contributing.md"}
        pure:
          list-mode: lax
          files: ["**/internal/core/*.go", "**/internal/audit/*.go", "**/internal/metric/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/core
          deny:
            - *module
            - {pkg: context, desc: the core is pure}
            - &clients {pkg: k8s.io/client-go, desc: this package has no access to a cluster}
            - &runtime {pkg: sigs.k8s.io/controller-runtime, desc: this package has no access to a cluster}
        live:
          list-mode: lax
          files: ["**/internal/live/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/core
            - github.com/standdown/standdown/internal/plan
          deny: [*module]
        above-live:
          list-mode: lax
          files: ["**/hooks/*.go", "**/controller/*.go", "**/internal/move/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/core
            - github.com/standdown/standdown/internal/plan
            - github.com/standdown/standdown/internal/live
            - github.com/standdown/standdown/internal/metric
          deny: [*module]
        preflight:
          list-mode: lax
          files: ["**/internal/preflight/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/core
            - github.com/standdown/standdown/internal/manifest
          deny: [*module]
        below-transform:
          list-mode: lax
          files: ["**/internal/option/*.go", "**/internal/hookspec/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
          deny: [*module, *clients, *runtime]
        source:
          list-mode: lax
          files: ["**/internal/source/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/option
            - github.com/standdown/standdown/internal/manifest
          deny: [*module, *clients, *runtime]
        transform:
          list-mode: lax
          files: ["**/transform/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/option
            - github.com/standdown/standdown/internal/manifest
            - github.com/standdown/standdown/internal/finding
            - github.com/standdown/standdown/internal/hookspec
          deny: [*module, *clients, *runtime]
        adapters:
          list-mode: lax
          files: ["**/cmp/*.go", "**/internal/krm/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/option
            - github.com/standdown/standdown/internal/manifest
            - github.com/standdown/standdown/internal/finding
            - github.com/standdown/standdown/internal/hookspec
            - github.com/standdown/standdown/internal/source
            - github.com/standdown/standdown/transform
          deny: [*module, *clients, *runtime]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: ^(cmd/|e2e/|internal/(cli|docgen|image)/)|_test\.go$
        linters: [forbidigo]
      # A test reads better when it names the object that it waits for.
      - path: _test\.go$
        linters: [unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/standdown/standdown]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

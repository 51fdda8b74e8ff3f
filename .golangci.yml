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
    # The two halves never import each other, and within each, imports run one way.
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
            - {pkg: github.com/standdown/standdown/internal/sample, desc: for tests only}
        render-half:
          list-mode: lax
          files: ["**/internal/render/**", "**/transform/*.go", "**/cmp/*.go", "!$test"]
          allow:
            - github.com/standdown/standdown/internal/argocd
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/render/
            - github.com/standdown/standdown/transform
          deny:
            - &module {pkg: github.com/standdown/standdown/, desc: "imports run one way: see docs/contributing.md"}
            - &clients {pkg: k8s.io/client-go, desc: this package has no access to a cluster}
            - &runtime {pkg: sigs.k8s.io/controller-runtime, desc: this package has no access to a cluster}
        boundary:
          files: ["**/internal/render/**", "**/transform/*.go", "**/cmp/*.go", "!**/internal/render/boundary/*.go", "!$test"]
          deny:
            - {pkg: os/exec, desc: only internal/render/boundary starts a process}
        cluster-half:
          list-mode: lax
          files: ["**/internal/cluster/**", "**/hooks/*.go", "**/controller/*.go", "!$test", "!**/e2e/**"]
          allow:
            - github.com/standdown/standdown/internal/argocd
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/cluster/
          deny: [*module]
        leaves:
          list-mode: lax
          files: ["**/internal/argocd/*.go", "**/internal/pair/*.go", "**/internal/render/manifest/*.go", "!$test"]
          deny: [*module, *clients, *runtime]
        findings:
          list-mode: lax
          files: ["**/internal/render/finding/*.go", "!$test"]
          allow:
            - github.com/standdown/standdown/internal/argocd
          deny: [*module]
        pure:
          list-mode: lax
          files: ["**/internal/cluster/core/*.go", "**/internal/cluster/ownership/*.go", "**/internal/cluster/report/*.go", "**/internal/cluster/scope/*.go", "**/internal/cluster/plan/*.go", "**/internal/cluster/audit/*.go", "**/internal/cluster/gitops/*.go", "**/internal/cluster/paste/*.go", "**/internal/cluster/metric/*.go", "!$test"]
          allow:
            - github.com/standdown/standdown/internal/argocd
            - github.com/standdown/standdown/internal/pair
            - github.com/standdown/standdown/internal/cluster/core
            - github.com/standdown/standdown/internal/cluster/ownership
            - github.com/standdown/standdown/internal/cluster/report
            - github.com/standdown/standdown/internal/cluster/scope
            - github.com/standdown/standdown/internal/cluster/gitops
            - github.com/standdown/standdown/internal/cluster/paste
          deny:
            - *module
            - {pkg: context, desc: this package is pure}
            - *clients
            - *runtime
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: ^(cmd|e2e|hack|internal/cli)/|_test\.go$
        linters: [forbidigo]
      # These are deprecated for other programs, and check still needs them.
      - text: 'SA1019: .*transform\.(Judge|ReadPart|Part|Setting|Verdict) is deprecated'
        linters: [staticcheck]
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

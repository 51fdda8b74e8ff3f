name: ci
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  ci:
    runs-on: ubuntu-24.04
    # With empty caches, most of this goes to compiling the test programs.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade is tested with the last release, built from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          # The go line of go.mod names a release's first patch, which lacks its security fixes.
          go-version: "1.26"
          check-latest: true
          # Tests read Argo's manifests from the test programs' modules.
          cache-dependency-path: "**/go.sum"
      - name: Cache the test programs
        uses: actions/cache@v4
        with:
          path: ~/.cache/standdown
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('e2e/tools/*/go.mod', 'e2e/tools/tools.go') }}
          restore-keys: tools-${{ runner.os }}-${{ runner.arch }}-
      - name: Allow the user namespaces that the test bed runs in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
  node:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      # The runner has containerd and runc already.
      - run: sudo apt-get update && sudo apt-get install -y containernetworking-plugins nftables iproute2
      - run: sudo env "PATH=$PATH" GOFLAGS=-buildvcs=false make test-node

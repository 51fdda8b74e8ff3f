# A GitHub workflow for the repository that holds your manifests. Set the variable
# STANDDOWN_REPOSITORY to the owner/name of your copy of standdown.
name: standdown
on: pull_request
permissions:
  actions: read # the upload needs it in a private repository
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.STANDDOWN_REPOSITORY }}
          path: .standdown
      - uses: actions/setup-go@v6
        with:
          go-version-file: .standdown/go.mod
          cache-dependency-path: .standdown/go.sum
      - run: go -C .standdown install ./cmd/standdown
      # Add --fetch if Applications name remote charts, and --guarded once the clusters have the guard.
      - name: Check every Application
        run: standdown check . --require-coverage -o sarif > standdown.sarif
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: standdown.sarif

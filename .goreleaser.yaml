# Binaries for a tagged release. The image comes from `make image`.
version: 2
project_name: standdown

builds:
  - &build
    id: standdown
    binary: standdown
    main: ./cmd/standdown
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # The go command stamps the tag, which is what `standdown version` prints.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # kubectl finds a plugin by the name of its file.
  - <<: *build
    id: kubectl-standdown
    binary: kubectl-standdown

archives:
  - &archive
    id: standdown
    ids: [standdown]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, plugin.yaml]
  - <<: *archive
    id: kubectl-standdown
    ids: [kubectl-standdown]
    files: [LICENSE]

checksum:
  name_template: checksums.txt

# What `make dist VERSION=v1.2.3` runs. To GoReleaser that is a snapshot, which needs no tag and publishes nothing.
version: 2
project_name: standdown

snapshot:
  version_template: '{{ trimprefix .Env.DIST_VERSION "v" }}'

# GoReleaser wants dist/ empty when it starts to build, so the image and the chart wait in bin/dist/.
before:
  hooks:
    - '"{{ .Env.HELM }}" package deploy/chart --version={{ .Version }} --app-version=v{{ .Version }} --destination=bin/dist'
    - go -C hack run ./image -version=v{{ .Version }} -archive=bin/dist/standdown_{{ .Version }}.oci.tar

builds:
  - &build
    id: standdown
    binary: standdown
    main: ./cmd/standdown
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # The image's flags, so that each platform is compiled once.
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/standdown/standdown/internal/cli.stampedVersion=v{{ .Version }}"]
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
  extra_files:
    - glob: bin/dist/*

release:
  disable: true

# goreleaser release --snapshot --clean   builds the archives into dist/.
version: 2
project_name: deepagent

before:
  hooks:
    - bash .ci/notices NOTICES.txt

builds:
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags: ["-s -w -X deepagent/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files: [LICENSE, NOTICES.txt, README.md, CHANGELOG.md, deepagent.toml.example, .env.example, docs]

checksum:
  name_template: checksums.txt

# Nothing is uploaded, so it works in a clone from anywhere.
release:
  disable: true
changelog:
  disable: true

version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocognit, misspell, nilerr, revive, rowserrcheck, sqlclosecheck, unconvert, unparam]
  settings:
    gocognit:
      min-complexity: 25
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
    rules:
      # Errors here are whole sentences that people and models read.
      - linters: [staticcheck]
        text: ST1005
      - linters: [revive]
        text: error-strings
formatters:
  enable: [gofmt]

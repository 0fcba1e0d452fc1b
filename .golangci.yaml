version: "2"

run:
  build-tags: [faults]

linters:
  default: standard
  enable:
  - asciicheck
  - bidichk
  - bodyclose
  - copyloopvar
  - depguard
  - durationcheck
  - errname
  - errorlint
  - gocheckcompilerdirectives
  - gocognit
  - gocritic
  - godox
  - intrange
  - makezero
  - misspell
  - modernize
  - nolintlint
  - nosprintfhostport
  - predeclared
  - reassign
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - usetesting
  - wastedassign
  - whitespace
  settings:
    depguard:
      # Imports point one way: cmd, internal, pkg/plugins, pkg/policy, pkg/apis.
      rules:
        pkg:
          files: ["**/pkg/**", "!$test"]
          list-mode: lax
          allow: [github.com/bulkhead-scheduler/bulkhead/internal/usage] # the planner shares it, and no signature in pkg shows it
          deny:
          - {pkg: github.com/bulkhead-scheduler/bulkhead/internal, desc: other projects import pkg}
        policy:
          files: ["**/pkg/policy/**", "**/pkg/apis/**"]
          deny:
          - {pkg: github.com/bulkhead-scheduler/bulkhead/pkg/plugins, desc: the plugins build on the policy}
          - {pkg: k8s.io/client-go, desc: the policy does no I/O}
        planner:
          files: ["**/internal/plan/**", "**/internal/cluster/**"]
          deny:
          - {pkg: github.com/bulkhead-scheduler/bulkhead/internal/explain, desc: the planner returns data}
        scheduler:
          files: ["**/cmd/scheduler/**", "**/internal/scheduler/**", "!$test"]
          deny:
          - {pkg: github.com/bulkhead-scheduler/bulkhead/internal/lab, desc: the scheduler links nothing of the lab}
    errcheck:
      # Printing to a terminal or a buffer: there is nowhere left to report a failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/bulkhead-scheduler/bulkhead]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

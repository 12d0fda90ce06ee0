version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - unparam
  settings:
    depguard:
      # Each rule keeps one wing out of all the wings below it.
      # Tests may reach up, to drive a wing through the code that uses it.
      # Paths are anchored, since the checkout may itself lie in a directory such as stream.
      rules:
        below-cli:
          files: ["${config-path}/{internal/query,internal/store,internal/noam,internal/ingest,internal/operator,internal/history,internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/cli, desc: imports point down}]
        below-query:
          files: ["${config-path}/{internal/store,internal/noam,internal/ingest,internal/operator,internal/history,internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/query, desc: imports point down}]
        below-store:
          files: ["${config-path}/{internal/noam,internal/ingest,internal/operator,internal/history,internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/store, desc: imports point down}]
        drivers-in-noam-store:
          files: ["${config-path}/{cmd,internal/cli,internal/query}/**", "!${config-path}/cmd/noam-store/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/store, desc: the drivers link into noam-store alone}]
        below-noam:
          files: ["${config-path}/{internal/ingest,internal/operator,internal/history,internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/noam, desc: imports point down}]
        below-ingest:
          files: ["${config-path}/{internal/operator,internal/history,internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/ingest, desc: imports point down}]
        below-operator:
          files: ["${config-path}/{internal/history,internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/operator, desc: imports point down}]
        below-history:
          files: ["${config-path}/{internal/model,stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history, desc: imports point down}]
        below-model:
          files: ["${config-path}/{stream,internal/base}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/model, desc: imports point down}]
        below-stream:
          files: ["${config-path}/internal/base/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/stream, desc: imports point down}]
        product:
          files: ["${config-path}/{cmd,internal,stream}/**", "!${config-path}/internal/testkit/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/testkit, desc: it is for tests and benchmarks}]
    errcheck:
      exclude-functions:
        # A failure is sticky and is reported by Flush.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
        - fmt.Fprint(*bufio.Writer)
        - fmt.Fprintf(*bufio.Writer)
        - fmt.Fprintln(*bufio.Writer)
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

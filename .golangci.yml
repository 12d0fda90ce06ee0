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
        # The layers inside the three largest wings.
        below-history-backup:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn,migrate,local,remote,db,rewrite,repair}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/backup, desc: imports point down}]
        below-history-rewrite:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn,migrate,local,remote,db}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/rewrite, desc: imports point down}]
        below-history-repair:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn,migrate,local,remote,db}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/repair, desc: imports point down}]
        below-history-db:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn,migrate,local,remote}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/db, desc: imports point down}]
        below-history-local:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn,migrate}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/local, desc: imports point down}]
        below-history-remote:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn,migrate}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/remote, desc: imports point down}]
        below-history-migrate:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog,txn}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/migrate, desc: imports point down}]
        below-history-txn:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest,classlog}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/txn, desc: imports point down}]
        below-history-classlog:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment,manifest}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/classlog, desc: imports point down}]
        below-history-manifest:
          files: ["${config-path}/internal/history/{vfs,column,ledger,segment}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/manifest, desc: imports point down}]
        below-history-segment:
          files: ["${config-path}/internal/history/{vfs,column,ledger}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/history/segment, desc: imports point down}]
        backends-in-history:
          files: ["${config-path}/{cmd,internal}/**", "!${config-path}/internal/{history,testkit}/**", "!$test"]
          deny:
            - {pkg: github.com/deltapipe/deltapipe/internal/history/vfs, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/segment, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/manifest, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/classlog, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/txn, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/migrate, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/local, desc: go through package db}
            - {pkg: github.com/deltapipe/deltapipe/internal/history/remote, desc: go through package db}
        below-ingest-events:
          files: ["${config-path}/internal/ingest/{input,source,extract,feed}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/ingest/events, desc: imports point down}]
        below-ingest-suggest:
          files: ["${config-path}/internal/ingest/{input,source,extract,feed}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/ingest/suggest, desc: imports point down}]
        below-ingest-extract:
          files: ["${config-path}/internal/ingest/{input,source}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/ingest/extract, desc: imports point down}]
        below-ingest-feed:
          files: ["${config-path}/internal/ingest/{input,source}/**", "!$test"]
          deny: [{pkg: github.com/deltapipe/deltapipe/internal/ingest/feed, desc: imports point down}]
        below-replicate:
          files: ["${config-path}/internal/store/**", "!${config-path}/internal/store/{replicate,edit,watch}/**", "!$test"]
          deny:
            - {pkg: github.com/deltapipe/deltapipe/internal/store/replicate, desc: a driver knows only package store}
            - {pkg: github.com/deltapipe/deltapipe/internal/store/edit, desc: a driver knows only package store}
            - {pkg: github.com/deltapipe/deltapipe/internal/store/watch, desc: a driver knows only package store}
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

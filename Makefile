export CGO_ENABLED = 0

PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# .ci/run empties this, to run the long property tests too.
TESTFLAGS = -short

.PHONY: build test lint demo bench tree install uninstall dist clean

build:
	go build -o bin/ ./cmd/...

# The end-to-end tests run the binaries, which Go's test cache cannot see.
test: build
	go test -count=1 $(TESTFLAGS) ./...
	@[ -n "$$DELTAPIPE_TEST_REDIS" ] || echo 'Skipped the tests against live stores. To run them: .ci/run, or see docs/architecture.md'

lint:
	scripts/lint

demo: build
	PATH="$(CURDIR)/bin:$$PATH" scripts/demo

bench: build
	PATH="$(CURDIR)/bin:$$PATH" go run ./scripts/bench $(BENCHFLAGS)

# All that is installed. "sudo dist/tree/install" installs it without running Go as root.
tree: build
	rm -rf dist/tree
	scripts/assemble bin dist/tree

# make passes PREFIX and DESTDIR on in the environment.
install: tree
	dist/tree/install

uninstall:
	scripts/install --uninstall

dist: build
	scripts/dist $(PLATFORMS)

clean:
	rm -rf bin dist

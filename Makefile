PREFIX ?= $(HOME)/.local
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# RACE=1 runs the tests, and the binaries under them, with the race detector, which needs a C compiler.
RACE ?=
export CGO_ENABLED := $(if $(RACE),1,0)

BUILD := go build -ldflags='-s -w' $(if $(RACE),-race)
TEST := CHANFLEET_TEST_BIN=$(CURDIR)/bin/test go test -count=1 -timeout=30m $(if $(RACE),-race)
TAGS := browser,interop,bench,install

.PHONY: build run test test-binaries lint proto chaos bench browser interop vendorsdk install dist clean

build:
	$(BUILD) -o bin/ ./cmd/...

run: build
	@scripts/try.sh

test-binaries:
	$(BUILD) -buildvcs=false -o bin/test/ ./cmd/...

test: test-binaries
	$(TEST) ./...

lint:
	go vet -tags=$(TAGS) ./...
	golangci-lint run --build-tags=$(TAGS) ./...
	for module in test/vendorsdk/*/; do (cd $$module && go vet ./... && golangci-lint run ./...) || exit 1; done

proto:
	go -C tools tool buf generate

# SEED repeats a run's plan of messages and faults.
chaos: test-binaries
	$(TEST) -v -run 'TestChaos$$' ./test/chaos -messages=5000 $(if $(SEED),-seed=$(SEED))

bench: test-binaries
	$(TEST) -tags=bench -run='^$$' -bench=. -p=1 ./test/bench ./worker/render

# Needs Chromium on PATH.
browser: test-binaries
	$(TEST) -tags=browser ./test/browser

# Needs Node 22 or later, and npm.
interop: test-binaries
	$(TEST) -tags=interop ./test/interop

# Runs the vendors' own SDKs against the fake platforms.
vendorsdk:
	for module in test/vendorsdk/*/; do go -C $$module test ./... || exit 1; done

install:
	$(BUILD) -o '$(DESTDIR)$(PREFIX)/bin/' ./cmd/...

dist:
	for platform in $(PLATFORMS); do \
		name=chanfleet-$${platform%/*}-$${platform#*/}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -trimpath -o dist/$$name/ ./cmd/... && \
		cp README.md CHANGELOG.md dist/$$name/ && tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit 1; \
	done

clean:
	rm -rf bin dist

PREFIX ?= $(HOME)/.local
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# RACE=1 runs the tests, and the binaries under them, with the race detector, which needs a C compiler.
RACE ?=
export CGO_ENABLED := $(if $(RACE),1,0)

# gRPC's trace page links html/template, which keeps every unused method in a binary.
BUILD := go build -tags=grpcnotrace -ldflags='-s -w' $(if $(RACE),-race)
# $(call programs,DIR,FLAGS) builds the three programs into DIR. Two of them are one file.
programs = $(BUILD) $(2) -o '$(1)/' ./cmd/channel && $(BUILD) $(2) -o '$(1)/serve' ./scripts/multicall && ln -sf serve '$(1)/channel-worker'
TEST := CHANFLEET_TEST_BIN='$(CURDIR)/bin/test' go test -count=1 -timeout=30m $(if $(RACE),-race)
TAGS := helm,browser,interop,bench,install,gitea,vendorsdk
GOLANGCI_LINT ?= $(if $(shell command -v golangci-lint),golangci-lint,go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)
MODULES := $(dir $(wildcard test/vendorsdk/*/go.mod))

.PHONY: build run test test-binaries lint lint-console proto check-proto check-mod chaos bench browser interop agents record-agents vendorsdk gitea helm test-install install dist clean

build:
	$(call programs,bin)

# FLAGS go to serve, as in: make run FLAGS='--port 4170'
run: build
	@$(BUILD) -o bin/try ./scripts/try
	@bin/try bin/serve $(FLAGS)

test-binaries:
	$(call programs,bin/test,-buildvcs=false)

test: test-binaries
	$(TEST) ./...

lint:
	go vet -tags=$(TAGS) ./...
	$(GOLANGCI_LINT) run --build-tags=$(TAGS) ./...
	for module in $(MODULES); do (cd $$module && go vet ./... && $(GOLANGCI_LINT) run ./...) || exit 1; done

proto:
	go -C tools tool buf generate

# Fails if the generated code is not what `make proto` would write.
check-proto:
	out=$$(mktemp -d) && trap 'rm -r "$$out"' EXIT && go -C tools tool buf generate -o "$$out/tools" && diff -r -x '*.proto' -x '*.yaml' "$$out/proto" proto

# Fails if go.mod or go.sum is not what `go mod tidy` would make it.
check-mod:
	go mod tidy -diff

# SEED repeats a run's plan of messages and faults.
chaos: test-binaries
	$(TEST) -v -run 'TestChaos$$' ./test/chaos -messages=5000 $(if $(SEED),-seed=$(SEED))
	$(TEST) -v -run TestScale ./test/chaos -chats=3000 -workspaces=25

bench: test-binaries
	$(TEST) -tags=bench -run='^$$' -bench=. -p=1 ./test/bench ./worker/... ./workspace/...
	$(if $(shell command -v chromium),$(TEST) -tags=browser -run='^$$' -bench=. ./test/browser,@echo 'The console is not timed: Chromium is not on PATH.')

# Needs Chromium on PATH, and for its test with a real agent what `make agents` needs.
browser: test-binaries
	$(TEST) -tags=browser ./test/browser
	go test -c -tags=browser -o bin/test/browser.test ./test/browser
	test/agents/run console bin/test

# Lints the console's JavaScript and CSS. Needs npm.
lint-console:
	cd routes/console && npm install --no-package-lock --no-fund --no-audit && npm run lint

# Needs Linux, npm, and Node 22 or later.
interop: test-binaries
	$(TEST) -tags=interop ./test/interop

# Runs six real agents on a mock model. Needs Linux, ip, python3, npm and Node 24. AGENTS and SECTIONS narrow it.
AGENTS ?= claude codex copilot gemini opencode qwen
agents: test-binaries
	$(MAKE) --keep-going --jobs=3 --output-sync $(addprefix agent-,$(AGENTS))

# The checks mostly wait, so three agents run at a time.
agent-%: FORCE
	test/agents/run check $* bin/test $(SECTIONS)
	test -n "$(SECTIONS)" || test/agents/run sandbox $* bin/test

record-agents: test-binaries
	for agent in $(AGENTS); do test/agents/run record $$agent bin/test test/recorded/testdata || exit 1; done

# Needs gitea on PATH.
gitea: test-binaries
	$(TEST) -tags=gitea ./test/gitea

# Runs the vendors' own SDKs against the fake platforms. Needs npm and Node 24.
vendorsdk: test-binaries
	$(TEST) -tags=vendorsdk ./test/vendorsdk/npm
	for module in $(MODULES); do go -C $$module test ./... || exit 1; done

# Installs in each documented way, and chats through the result. On Linux it needs systemd-analyze.
test-install: test-binaries
	$(TEST) -tags=install ./test/install

# Installs the chart into an API server on loopback. Needs helm, etcd, kube-apiserver and kube-controller-manager.
helm: test-binaries
	$(TEST) -tags=helm ./test/helm

install:
	$(call programs,$(DESTDIR)$(PREFIX)/bin)

dist: $(addprefix dist-,$(subst /,-,$(PLATFORMS)))

dist-%: FORCE
	rm -rf dist/chanfleet-$*
	export GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) && $(call programs,dist/chanfleet-$*,-trimpath)
	cp -R $(wildcard README.md CHANGELOG.md LICENSE) docs deploy dist/chanfleet-$*/
	COPYFILE_DISABLE=1 tar -C dist -czf dist/chanfleet-$*.tar.gz chanfleet-$*
	rm -r dist/chanfleet-$*

clean:
	rm -rf bin dist

FORCE:

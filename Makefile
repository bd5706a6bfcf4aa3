# Each target sets up what it needs.

EXAMPLES := $(notdir $(wildcard transforms/*))
HOST_CRATES := sluicebox $(addprefix sluicebox-,$(notdir $(wildcard host/crates/*)))
WASM := cargo build --locked --profile wasm --target wasm32-wasip2
WASM_DIR := target/wasm32-wasip2/wasm
VENV := target/venv
# These restart servers, so no other test runs beside them.
FAULTS := cargo test --locked --workspace --test integration -- faults:: --ignored --test-threads 3 --nocapture
DEMO := SLUICEBOX_DATA=target/demo target/debug/sluicebox

.PHONY: build package demo check test test-area fuzz faults bench transforms test-guests rust-tools server-tools language-tools browser
.PHONY: lint lint-rust lint-python lint-js lint-go lint-c lint-licences

## target/release/sluicebox
build: rust-tools
	cargo build --locked --release

## An archive and a wheel, in target/package.
package: rust-tools target/packaging/ready
	cargo build --locked --release \
	  $(HOST_CRATES:%=--config profile.release.package.%.codegen-units=1)
	target/packaging/bin/python scripts/package.py

## A Wasm transform, sample messages and the embedded graph. On a terminal, then a live stream and the console.
demo: transforms
	cargo build --locked
	rm -rf target/demo
	$(DEMO) run --from transforms/ratings/sample.jsonl --transform target/transforms/ratings.wasm --until-end
	$(DEMO) query "MATCH (:User)-[r:RATED]->(m:Movie) \
	  RETURN m.title AS movie, count(r) AS ratings, round(avg(r.rating), 1) AS stars ORDER BY stars DESC"
	@if [ -t 0 ] && [ -t 1 ]; then scripts/require java && SERVERS=demo:19192 scripts/servers with scripts/demo target/demo; fi

## The quick check, for Rust: the formatter, the linter, and the unit tests. It needs no server.
check: rust-tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo test --locked --workspace --lib --bins --quiet

## The tests whose names contain AREA, as in: make test-area AREA=kafka::
test-area: server-tools language-tools browser transforms test-guests $(VENV)/ready target/clients/ready node_modules/.package-lock.json
	cargo test --locked --workspace --test integration --no-run
	SLUICEBOX_TEST_PATIENCE_MS=$${SLUICEBOX_TEST_PATIENCE_MS:-60000} RUST_TEST_THREADS=3 \
	  scripts/servers with cargo test --locked --workspace --test integration -- $(AREA)

## Fuzzes each parser, guided by coverage. Options: make fuzz PARSERS=avro SECONDS=600
PARSERS := cypher statement pattern avro packstream output json
SECONDS := 60
fuzz: rust-tools
	RUSTC_WORKSPACE_WRAPPER=$(CURDIR)/scripts/instrument cargo build --locked --features fuzz
	mkdir -p $(PARSERS:%=target/fuzz/%) && mv target/debug/sluicebox target/fuzz/fuzzer
	for parser in $(PARSERS); do (cd target/fuzz/$$parser && PARSER=$$parser ../fuzzer . \
	  -max_total_time=$(SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1 -artifact_prefix=../$$parser-) || exit; done

## Formatters, linters and all tests, against real Kafka, Pulsar, Neo4j, Apicurio and Prometheus.
test: rust-tools language-tools server-tools browser lint transforms test-guests target/clients/ready
	cargo test --locked --workspace --no-run
	scripts/servers with sh -c 'RUST_TEST_THREADS=3 cargo test --locked --workspace --no-fail-fast && $(FAULTS)'

## The long fault run, on the release build. Options: make faults COUNT=50 SEED=2
COUNT := 250
SEED := 1
faults: build server-tools
	SLUICEBOX_TEST_BINARY=$(CURDIR)/target/release/sluicebox SLUICEBOX_TEST_FAULTS=$(COUNT) \
	  SLUICEBOX_TEST_SEED=$(SEED) scripts/servers with $(FAULTS)

lint: lint-licences lint-rust lint-python lint-js lint-go lint-c

# Compiling cargo-deny takes several minutes, so conda-forge's newest comes first.
DENY_VERSION := 0.22.3
DENY := $(or $(shell command -v cargo-deny),target/deny/bin/cargo-deny)
target/deny/bin/cargo-deny:
	{ command -v micromamba && micromamba create --quiet --yes --prefix $(CURDIR)/target/deny --channel conda-forge 'cargo-deny>=0.19'; } || \
	  cargo install --locked --debug --root target/deny cargo-deny@$(DENY_VERSION)

lint-licences: rust-tools $(DENY)
	$(DENY) --locked --workspace check licenses sources

lint-rust: rust-tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace $(HOST_CRATES:%=--exclude %) --target wasm32-wasip2 -- -D warnings

MYPY := $(VENV)/bin/mypy --strict --cache-dir target/mypy
lint-python: $(VENV)/ready
	$(VENV)/bin/ruff format --no-cache --check guest-sdk host/src scripts starters tests
	$(VENV)/bin/ruff check --no-cache guest-sdk host/src scripts starters tests
	$(MYPY) --python-version 3.15 tests/bench/*.py scripts/*.py host/src/toolchain/python/*.py
	rm -rf target/bindings && $(VENV)/bin/componentize-py --wit-path wit bindings target/bindings
	MYPYPATH=guest-sdk/python:target/bindings $(MYPY) --python-version 3.14 --follow-imports silent \
	  guest-sdk/python starters/python

lint-js: node_modules/.package-lock.json host/console/node_modules/.package-lock.json
	npx prettier --log-level warn --check '**/*.{js,ts,tsx,css,html}'
	npx eslint
	npx tsc && npx tsc --project host/console

GO_PROGRAMS := starters/go/transform.go $(wildcard tests/*/*.go tests/bench/*/*.go)
lint-go: language-tools
	! gofmt -l guest-sdk $(GO_PROGRAMS) | grep .
	cd guest-sdk/go && for package in . $(GO_PROGRAMS:%=../../%); do \
	  GOOS=wasip1 GOARCH=wasm go vet $$package || exit; done

C_FILES := $(wildcard guest-sdk/c/*.c starters/c/*.c tests/*/*.c tests/bench/*/*.c)
lint-c: language-tools
	clang-format-22 --dry-run --Werror $(C_FILES) guest-sdk/c/*.h
	clang-22 --target=wasm32-wasi -Wno-deprecated -std=gnu23 -fsyntax-only -Wall -Wextra -Werror -I guest-sdk/c $(C_FILES)

## Beside a hand-tuned Python consumer. Options: make bench BENCH="--rounds 3 --scale 10"
## NEO4J=neo4j5:17685 takes Neo4j 5.26.
NEO4J := neo4j:17687
bench: build transforms server-tools language-tools browser node_modules/.package-lock.json $(VENV)/ready
	$(WASM) -p bench-transforms
	SERVERS="kafka:19092 $(NEO4J)" scripts/servers with $(VENV)/bin/python tests/bench/bench.py $(BENCH)

## Every Rust example, as target/transforms/NAME.wasm.
transforms: rust-tools
	$(WASM) $(addprefix -p ,$(EXAMPLES))
	mkdir -p target/transforms
	cp $(EXAMPLES:%=$(WASM_DIR)/%.wasm) target/transforms/

test-guests: rust-tools
	$(WASM) -p sdk-guest -p raw-guest

rust-tools:
	@scripts/require rust

server-tools:
	@scripts/require servers

language-tools:
	@scripts/require languages

browser:
	@scripts/require browser

node_modules/.package-lock.json: package-lock.json
host/console/node_modules/.package-lock.json: host/console/package-lock.json
node_modules/.package-lock.json host/console/node_modules/.package-lock.json: | language-tools
	cd $(@D:node_modules=.) && npm ci --ignore-scripts --no-audit --no-fund

# pulsar-client and orjson have no build for Python 3.15, so .python-version names an older one.
# The clients need an older Neo4j driver than the benchmark's, so each has its own environment.
$(VENV)/ready: tests/bench/requirements.txt tests/clients/serializers.txt guest-sdk/python/requirements.txt
target/clients/ready: tests/clients/requirements.txt
target/packaging/ready: scripts/requirements.txt
$(VENV)/ready target/clients/ready target/packaging/ready: .python-version
	@scripts/require python
	PATH="$(CURDIR)/target/python/bin:$$PATH" python$(file <.python-version) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check $(addprefix -r ,$(filter %.txt,$^))
	touch $@

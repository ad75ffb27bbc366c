CARGO ?= cargo
PROXYHOST_CACHE ?= $(HOME)/.cache/proxyhost
PYTEST_ARGS ?= -n 4 --durations 10

TOOLS := $(PROXYHOST_CACHE)/tools/bin
TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
PROXYHOST_BIN ?= $(TARGET_DIR)/debug/proxyhost
# The plugins' unit tests and lints build for this machine, so they need no WASM toolchain.
PLUGINS := --manifest-path plugins/Cargo.toml --locked --workspace --all-features --target-dir $(TARGET_DIR)/guests-native
export PROXYHOST_CACHE PROXYHOST_BIN

.PHONY: bench dist check-windows test-wine
.PHONY: build demo test test-all test-slow test-rust test-plugins peers plugins reference lint lint-python

# The debug binary, which the demo and the tests run. For use: cargo build --release.
build:
	$(CARGO) build --locked --workspace $(BUILD_FLAGS)

# Manages a throw-away OpenSSH server through the embedded ssh driver.
# One command does not wait for these crates, and optimising them is a fifth of the build.
UNUSED_BY_DEMO := cranelift-codegen regalloc2 crypto-bigint crypto-primes rsa
demo: BUILD_FLAGS ?= $(UNUSED_BY_DEMO:%=--config profile.dev.package.%.opt-level=0)
demo: build
	@command -v sshd >/dev/null || test -x /usr/sbin/sshd || tests/install-peers openssh
	@examples/demo "$(PROXYHOST_BIN)"

# The tests' features would otherwise build half of everything a second time.
test test-slow: BUILD_FLAGS = --all-targets

# The quick tier, which CI runs.
test: peers build test-rust test-plugins
	"$(TOOLS)/pytest" -m 'not slow' $(PYTEST_ARGS)

# Also the slow peers: three masters, stock proxies, the Python runtime, systemd, the Windows type check,
# and other projects' recordings.
test-all: test test-slow

test-slow: peers build
	tests/install-peers systems salts napalm frr10
	"$(TOOLS)/pytest" -m slow $(PYTEST_ARGS)
	$(MAKE) check-windows
	tests/corpus/run

test-rust:
	$(CARGO) test --locked --workspace --no-fail-fast

test-plugins:
	$(CARGO) test $(PLUGINS)

# A tarball and a .deb in DIST_DIR. Set DIST_BIN to pack a binary that is already built.
DIST_DIR ?= $(TARGET_DIR)/dist
dist:
	$(if $(DIST_BIN),,$(CARGO) build --locked --release --package proxyhost)
	packaging/dist "$(or $(DIST_BIN),$(TARGET_DIR)/release/proxyhost)" "$(DIST_DIR)"

check-windows:
	packaging/windows-cargo check --locked --workspace

# Not in CI: it is a second build of everything.
test-wine:
	tests/install-peers wine tools
	packaging/windows-cargo build --locked --package proxyhost
	PROXYHOST_EXE="$(TARGET_DIR)/x86_64-pc-windows-msvc/debug/proxyhost.exe" "$(TOOLS)/pytest" tests/process/wine.py

peers:
	tests/install-peers

# About an hour. PARTS picks some; see docs/internals/performance.md.
bench: peers
	tests/install-peers salts rivals
	$(CARGO) build --locked --release --package proxyhost
	PROXYHOST_BIN="$(TARGET_DIR)/release/proxyhost" PYTHONPATH=tests "$(TOOLS)/python" -m bench $(PARTS)

# Rebuilds plugins/dist.
plugins:
	plugins/build

# Rewrites docs/reference/functions.md from the signatures, and docs/reference/options.md from the declarations. Tests fail while they are stale.
reference: build
	"$(PROXYHOST_BIN)" generate --reference >"$(TARGET_DIR)/reference.md"
	mv "$(TARGET_DIR)/reference.md" docs/reference/functions.md
	"$(PROXYHOST_BIN)" generate --options >"$(TARGET_DIR)/options.md"
	mv "$(TARGET_DIR)/options.md" docs/reference/options.md

lint: lint-python
	$(CARGO) fmt --all --check
	$(CARGO) fmt --all --check --manifest-path plugins/Cargo.toml
	$(CARGO) fmt --check --manifest-path tests/fuzz/Cargo.toml
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy $(PLUGINS) --all-targets -- -D warnings

# mypy takes it for an error to be given no file.
lint-python:
	tests/install-peers tools
	"$(TOOLS)/ruff" check .
	"$(TOOLS)/ruff" format --check .
	git ls-files -z '*.py' ':!tests' ':!*/tests/*' | xargs -0 -r "$(TOOLS)/mypy"

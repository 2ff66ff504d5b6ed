# Each target installs the Debian packages that it needs and does not find.

FRAMEWORKS     := php-laravel-framework php-symfony-framework-bundle php-symfony-lock php-symfony-messenger
SERVERS        := redis-server mariadb-server postgresql etcd-server zookeeper php-redis php-mysql php-pgsql
BUILD_PACKAGES := gcc libc6-dev libclang-dev php-cli php-dev
PACK_PACKAGES  := dpkg-dev zip
LINT_PACKAGES  := php-codesniffer shellcheck $(FRAMEWORKS)
TEST_PACKAGES  := $(SERVERS) phpunit php-fpm php-sqlite3 php-psr-log prometheus libnss-wrapper valgrind $(FRAMEWORKS)
TEST_PACKAGES  += $(PACK_PACKAGES) composer git unzip pgbouncer
PEER_PACKAGES  := php-symfony-lock php-illuminate-cache php-illuminate-redis php-malkusch-lock
BENCH_PACKAGES := $(SERVERS) $(PEER_PACKAGES) php-fpm nginx-light wrk

# One profile for build, clippy and test, so that they share the compiled dependencies.
CARGO_FLAGS := --release --locked

export DISTLOCK_EXTENSION := $(abspath $(or $(CARGO_TARGET_DIR),target))/release/libdistlock.so

.PHONY: build demo install uninstall lint package test-packages test test-matrix test-servers phpunit bench torture
.NOTPARALLEL:

build:
	@scripts/require-packages $(BUILD_PACKAGES)
	cargo build $(CARGO_FLAGS)

demo: build
	@scripts/require-packages redis-server
	scripts/php examples/demo.php

# Under sudo, cargo would leave files in target/ that their user cannot replace.
install: $(if $(SUDO_USER),,build)
	scripts/extension install

uninstall:
	scripts/extension uninstall

# A .deb and PIE's archive, in target/package.
package: build
	@scripts/require-packages $(PACK_PACKAGES)
	scripts/package $(dir $(DISTLOCK_EXTENSION))../package

# The type checker reads the peers that the benchmarks call.
lint:
	@scripts/require-packages $(BUILD_PACKAGES) $(LINT_PACKAGES) $(PEER_PACKAGES)
	cargo fmt --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- --deny warnings
	phpcs
	shellcheck .ci/run scripts/*
	scripts/mago analyze --minimum-fail-level warning

# Before the build: some of these add PHP headers, which would make cargo compile again.
test-packages:
	@scripts/require-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

test: test-packages lint build
	cargo test $(CARGO_FLAGS)
	scripts/phpunit-parallel

# The suite on PHP 8.5, from conda-forge, and on a thread-safe PHP. make test-matrix ARGS=zts
test-matrix: test-packages build
	scripts/test-matrix $(ARGS)

# The Redis tests on Redis 6.2, Redis 8 and Valkey, and the MySQL tests on MySQL, from conda-forge.
test-servers: test-packages build
	scripts/test-servers
	scripts/test-mysql

# make phpunit ARGS='--filter Renewal'
phpunit: test-packages build
	scripts/php "$$(command -v phpunit)" $(ARGS)

# make bench ARGS=--help. OPcache is on, as it is for the peers in production.
bench: build
	@scripts/require-packages $(BENCH_PACKAGES)
	@scripts/php -d opcache.enable_cli=1 bench/run.php $(ARGS)

# make torture ARGS=--help
torture: build
	@scripts/require-packages $(SERVERS)
	@scripts/php torture/run.php $(ARGS)

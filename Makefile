# The chores. CMakeLists.txt describes the build, and docs/development.md these targets.

PYTHON := PYTHONPATH=tests /usr/bin/python3
JOBS := $(shell nproc)
# Tests spend half of their time waiting.
TEST_JOBS := $(shell expr $(JOBS) '*' 2)

# `make lint ONLY=src/sync` and `make format ONLY=…` look at those paths alone.
ONLY := $(wildcard src tests demo bench scripts)
files = $(shell find $(ONLY) -name node_modules -prune -o -type f -name '$(1)' -print)
C_SOURCES = $(call files,*.c) $(call files,*.cpp)
C_FILES = $(C_SOURCES) $(call files,*.h)
CONSOLE := console/src tests/console

.PHONY: all checked test lint format reference demo bench soak fuzz install package clean packages-for-checks
.NOTPARALLEL:

all: build/CMakeCache.txt
	cmake --build build -j $(JOBS)

checked: build/checked/CMakeCache.txt
	cmake --build build/checked -j $(JOBS)

test: lint checked
	@scripts/install-mongod
	G_SLICE=always-malloc G_DEBUG=fatal-warnings \
	    ctest --test-dir build/checked -j $(JOBS) --output-on-failure --no-tests=error
	$(PYTHON) -m pytest -n $(TEST_JOBS) $(ARGS)

lint: packages-for-checks node_modules console/node_modules build/checked/CMakeCache.txt
	@cmake build/checked >/dev/null
	@echo clang-format; echo $(C_FILES) | xargs -r clang-format --dry-run --Werror
	@echo ruff; node scripts/ruff.mjs check $(call files,*.py)
	$(PYTHON) -m mypy
	node_modules/.bin/tsc -p console
	node_modules/.bin/prettier --check $(CONSOLE)
	node_modules/.bin/eslint --max-warnings 0 .
	$(PYTHON) scripts/check_includes.py src
	@echo clang-tidy; echo $(C_SOURCES) | xargs -r -n 4 -P $(JOBS) \
	    clang-tidy --quiet -p build/checked --extra-arg=-fno-caret-diagnostics

format: packages-for-checks node_modules
	@echo $(C_FILES) | xargs -r clang-format -i
	@node scripts/ruff.mjs format $(call files,*.py)
	@node_modules/.bin/prettier --log-level warn --write $(CONSOLE)

reference: all
	$(PYTHON) scripts/write_reference.py build/tenon docs/reference

demo:
	@scripts/install-packages build servers
	@$(MAKE) --no-print-directory all
	@$(PYTHON) -m demo build/tenon

bench:
	@scripts/install-packages build servers bench
	@scripts/install-mongod
	@$(MAKE) --no-print-directory all bench/node_modules
	@$(PYTHON) -m bench $(ARGS)

soak:
	@scripts/install-packages build servers test
	@scripts/install-mongod
	@$(MAKE) --no-print-directory checked
	$(PYTHON) -m pytest -n 2 --soak -m 'soak or seeds' $(ARGS)
	$(PYTHON) -m pytest -n 2 --store mongodb -m 'not seeds' tests/flow

FUZZ_SECONDS := 300
fuzz:
	@scripts/install-packages build fuzz
	CC=clang CXX=clang++ cmake -B build/fuzz -G Ninja -DTENON_FUZZ=ON
	cmake --build build/fuzz -j $(JOBS) --target fuzz
	scripts/fuzz $(FUZZ_SECONDS) $(ARGS)

PREFIX ?= /usr/local
install: all
	packaging/install build/tenon '$(PREFIX)' '$(DESTDIR)'

package:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	packaging/make-deb build/tenon

clean:
	rm -rf build node_modules console/node_modules bench/node_modules

packages-for-checks:
	@scripts/install-packages build servers test lint

build/CMakeCache.txt:
	cmake -B build -G Ninja || { rm -f $@; exit 1; }

build/checked/CMakeCache.txt:
	cmake -B build/checked -G Ninja -DTENON_CHECKED=ON || { rm -f $@; exit 1; }

node_modules console/node_modules bench/node_modules: %node_modules: %package-lock.json
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

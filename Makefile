# Short names for the usual CMake commands. CONTRIBUTING.md explains the targets and variables.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
TEST_SECONDS ?= 1800
FUZZ_READER ?= npy
FUZZ_SECONDS ?= 300

VENV := $(BUILD)/venv
REPORTS := $(abspath $(BUILD))/reports
CTEST = ctest --parallel $(JOBS) --timeout $(TEST_SECONDS) --progress --output-on-failure \
  --no-tests=error --test-dir
CXX_FILES = $(shell find $(wildcard include src python tests examples bench) \
  -name '*.h' -o -name '*.c' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
PYTHON_FOLDERS := $(wildcard bench examples python scripts tests)
WITH_PYTHON = -DLANEWISE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
RUN_CLANG_TIDY = $(shell command -v run-clang-tidy-22 || echo run-clang-tidy-19)

.PHONY: command run test test-sweeps test-sanitize test-sanitize-threads test-full fuzz
.PHONY: test-package test-oracles test-frameworks test-metal test-macos-build test-arm64
.PHONY: python reference docs lint format clean configure
.NOTPARALLEL:  # Two installs at once would fight over the package manager.

command: packages-build configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target lanewise_command

run: command
	@$(BUILD)/bin/lanewise bench --quick

# The package, in $(BUILD)/python.
python: packages-test $(VENV)/test.stamp
	@scripts/configure.sh $(BUILD) $(WITH_PYTHON) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS) --target lanewise_python_stub

reference: python
	PYTHONPATH=$(BUILD)/python $(VENV)/bin/python scripts/op_reference.py >$(BUILD)/ops.md
	mv $(BUILD)/ops.md docs/reference/ops.md

docs: $(VENV)/docs.stamp
	NO_MKDOCS_2_WARNING=1 $(VENV)/bin/mkdocs build --strict --site-dir $(BUILD)/site

# The summary comes last and decides the exit status, so that one failure hides no other.
test: packages-test $(VENV)/test.stamp
	@scripts/configure.sh $(BUILD) $(WITH_PYTHON) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) --parallel $(JOBS)
	@rm -rf $(REPORTS)
	@status=0; \
	$(CTEST) $(BUILD) --output-junit $(REPORTS)/ctest.xml || status=1; \
	LANEWISE_BUILD_DIR=$(abspath $(BUILD)) $(VENV)/bin/pytest \
	  --junit-xml $(REPORTS)/pytest.xml || status=1; \
	$(VENV)/bin/python scripts/test_summary.py $(REPORTS)/ctest.xml $(REPORTS)/pytest.xml && \
	exit $$status

# What users install. Each way compiles the library once more.
test-package: packages-test $(VENV)/test.stamp
	LANEWISE_BUILD_DIR=$(abspath $(BUILD)) $(VENV)/bin/pytest tests/package

# The files of tests that compare with PyTorch, transformers and llama.cpp, which take gigabytes.
test-oracles: PYTHON_TESTS = $(shell grep -l support.frameworks tests/python/*.py)
# All the Python package's tests, with JAX and MLX too.
test-frameworks: PYTHON_TESTS = tests/python
test-oracles test-frameworks: test-%: python $(VENV)/%.stamp
	@cmake --build $(BUILD) --parallel $(JOBS) --target lanewise_command
	LANEWISE_BUILD_DIR=$(abspath $(BUILD)) $(VENV)/bin/pytest $(PYTHON_TESTS)

test-sweeps:
	@LANEWISE_TEST_FULL=1 $(MAKE) --no-print-directory test test-package TEST_SECONDS=7200

# Each of these is named for its CMake preset. CONTRIBUTING.md gives the reason for the option.
test-sanitize test-sanitize-threads: test-%: packages-test
	@scripts/configure.sh $(BUILD)-$* --preset $* $(CMAKE_FLAGS)
	@cmake --build $(BUILD)-$* --parallel $(JOBS) --target test_programs
	@ASAN_OPTIONS=intercept_tls_get_addr=0:$$ASAN_OPTIONS \
	  TSAN_OPTIONS=intercept_tls_get_addr=0:$$TSAN_OPTIONS $(CTEST) $(BUILD)-$*

# The tests of the language, the tile parts and the runtime, and the whole suite, on the stand-in.
test-metal: packages-test configure $(BUILD)/apple $(VENV)/test.stamp
	@cmake --build $(BUILD) --parallel $(JOBS)
	LANEWISE_BUILD_DIR=$(abspath $(BUILD)) $(VENV)/bin/pytest tests/metal/test_apple_headers.py
	LANEWISE_DEVICE=metal LANEWISE_METAL_QUIRKS=keeps_denormals $(CTEST) $(BUILD) \
	  --tests-regex '^(codegen|dsl|tile|runtime)\.|TheDevice'
	LANEWISE_DEVICE=metal $(CTEST) $(BUILD) --tests-regex '^ops\.Ops/Suite|^engine\.(Contexts|Requests)'

test-macos-build: packages-build $(VENV)/macos.stamp
	@scripts/configure.sh $(BUILD)-macos --toolchain cmake/toolchains/arm64-macos.cmake \
	  '-DLANEWISE_ZIG=$(abspath $(VENV))/bin/python-zig' $(CMAKE_FLAGS)
	@cmake --build $(BUILD)-macos --parallel $(JOBS)

# Checked and Targets use no cpu device, and take long under emulation. The others that are left out
# start their program again or limit its memory, which qemu-user does not pass on.
test-arm64: packages-arm64 $(BUILD)-arm64/root
	@scripts/configure.sh $(BUILD)-arm64 --toolchain cmake/toolchains/arm64-linux.cmake $(CMAKE_FLAGS)
	@cmake --build $(BUILD)-arm64 --parallel $(JOBS) --target test_programs
	$(CTEST) $(BUILD)-arm64 \
	  --exclude-regex 'Checked\.|Targets\.|KilledWriter|HostMemory|Cache\.(ServesEight|CostsOnly)'

test-full: test-sweeps test-frameworks test-metal test-macos-build test-sanitize test-sanitize-threads

fuzz: packages-fuzz
	@scripts/configure.sh $(BUILD)-fuzz --preset fuzz
	@cmake --build $(BUILD)-fuzz --parallel $(JOBS) --target fuzzer
	@mkdir -p $(BUILD)-fuzz/corpus/$(FUZZ_READER)
	cd $(BUILD)-fuzz && LANEWISE_FUZZ_READER=$(FUZZ_READER) bin/fuzzer corpus/$(FUZZ_READER) \
	  -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1

# mypy reads the built package, which has the generated files too.
# clang-tidy reads each file alone, without precompiled headers, which would hide a missing include.
lint: packages-lint python $(VENV)/lint.stamp
	@echo clang-format; clang-format-19 --dry-run --Werror $(CXX_FILES)
	shellcheck .ci/run $(wildcard scripts/*.sh bench/*.sh)
	$(VENV)/bin/ruff format --check $(PYTHON_FOLDERS)
	$(VENV)/bin/ruff check $(PYTHON_FOLDERS)
	MYPYPATH=$(BUILD)/python $(VENV)/bin/mypy $(BUILD)/python/lanewise python/*.py \
	  $(filter-out python tests,$(PYTHON_FOLDERS))
	@scripts/configure.sh $(BUILD)/lint -DLANEWISE_FAST_BUILD=OFF -DLANEWISE_UNITY_BUILD=OFF \
	  $(WITH_PYTHON) $(CMAKE_FLAGS) >/dev/null
	$(RUN_CLANG_TIDY) -quiet -p $(BUILD)/lint -j $(JOBS) -source-filter '(?!.*/(_deps|site-packages)/)'

format: packages-lint $(VENV)/lint.stamp
	@echo clang-format; clang-format-19 -i $(CXX_FILES)
	$(VENV)/bin/ruff check --select I --fix $(PYTHON_FOLDERS)
	$(VENV)/bin/ruff format $(PYTHON_FOLDERS)

clean:
	cmake --build $(BUILD) --target clean

configure:
	@scripts/configure.sh $(BUILD) $(CMAKE_FLAGS)

packages-%:
	@scripts/install-packages.sh $*

# Apple's metal-cpp headers, which Apple ships in this package.
$(BUILD)/apple: | $(VENV)/bin/pip
	$(VENV)/bin/pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
	  --platform macosx_14_0_arm64 --dest $@.part mlx-metal==0.32.5
	@mv $@.part $@

$(BUILD)-arm64/root:
	@scripts/arm64-root.sh $@.part
	@mv $@.part $@

$(VENV)/bin/pip:
	python3 -m venv $(VENV)

# pip compiles llama.cpp. On a CPU with AMX, g++ 12 miscompiles it.
$(VENV)/oracles.stamp $(VENV)/frameworks.stamp: PIP_SETTINGS = CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
  CMAKE_ARGS='-DLLAVA_BUILD=OFF -DGGML_OPENMP=OFF' \
  $(if $(shell command -v clang++-19),CC=clang-19 CXX=clang++-19)

$(VENV)/%.stamp: $(wildcard scripts/requirements-*.txt) | $(VENV)/bin/pip
	@echo "Installing the Python packages of scripts/requirements-$*.txt into $(VENV)"
	@$(PIP_SETTINGS) $(VENV)/bin/pip install --quiet --disable-pip-version-check \
	  -r scripts/requirements-$*.txt
	@touch $@

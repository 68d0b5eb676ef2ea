# Each target sets up what it needs: system packages, a virtual environment in .venv, and the build.

PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_ARGS ?=

# The CUDA build and the slow checks then reuse what they have in common with the main build.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
# Packages are installed without bytecode, so Python must be able to keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(abspath $(VENV))/bin
CXX_SOURCES = $(shell find include src python tests examples -name '*.h' -o -name '*.cc' -o -name '*.cu')

BUILD_PACKAGES = g++ cmake ninja-build libhwy-dev libjpeg-dev libdeflate-dev ccache
TEST_PACKAGES = libgtest-dev libgmock-dev libpng-dev
# From 22 on, clang-tidy skips the system's headers, which halves its time.
LINT_PACKAGES = clang-format 'clang-tidy-22|clang-tidy'
CLANG_PACKAGES = 'clang-22|clang' 'libclang-rt-22-dev|libclang-rt-dev'
CLANG ?= $(or $(shell command -v clang++-22),clang++)
RUN_CLANG_TIDY ?= $(or $(shell command -v run-clang-tidy-22),run-clang-tidy)

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo test test-cpp test-sanitized test-python test-slow lint format bench configure library build clean

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 24

demo: $(VENV)/.demo build ## Time a Pillow program, plain and on foveal; PHOTO= names a file or a folder
	$(BIN)/python examples/demo.py --output build/demo.png $(if $(PHOTO),-- "$(PHOTO)")

test: lint test-cpp test-sanitized test-cuda-build test-python ## Linters, GoogleTest, sanitizers, fuzzers and pytest

lint: $(VENV)/.dev build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@echo clang-format; clang-format --dry-run --Werror $(CXX_SOURCES)
	$(RUN_CLANG_TIDY) -quiet -p build/dev -j $(JOBS) '^$(CURDIR)/(src|python|tests)/.*\.cc$$' \
	  >build/clang-tidy.log 2>&1 || { grep -A3 'error:' build/clang-tidy.log; exit 1; }

test-cpp: $(VENV)/.dev build
	ctest --test-dir build/dev --output-on-failure -j $(JOBS)

test-sanitized: $(VENV)/.dev ## The C++ tests, and seconds of each fuzzer, under ASan and UBSan
	$(call run_cpp_tests,asan-quick,asan-quick,-DCMAKE_CXX_COMPILER=$(CLANG))

# A test skips without its peer, so first each of those that are always installed must import.
test-python: $(VENV)/.dev build
	$(BIN)/python -c 'import cv2, onnxruntime, onnxscript, PIL.Image, ray, torchcodec, torchvision, foveal.torch'
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal

test-slow: $(VENV)/.dev build ## The tests that take long or need much memory
	$(BIN)/pytest -q -m slow

bench: $(VENV)/.dev build ## Time foveal against its peers
	$(BIN)/foveal bench

format: $(VENV)/.dev ## Format the sources
	$(BIN)/ruff format .
	clang-format -i $(CXX_SOURCES)

# The C++ tests are built once their tools are there, which keeps a first `make demo` short.
configure: $(VENV)/.demo
	cmake --preset dev -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING \
	  -DFOVEAL_TESTS=$$(test -e $(VENV)/.dev && echo ON || echo OFF) $(CMAKE_ARGS)

library: configure
	cmake --build build/dev -j $(JOBS) --target foveal

build: configure
	cmake --build build/dev -j $(JOBS)

clean: ## Remove the build, and keep the virtual environment
	rm -rf build python/foveal/_core.*.so

# Each marks a dependency group of pyproject.toml as installed, with the system packages it needs.
$(VENV)/.demo: pyproject.toml scripts/setup
	scripts/apt-install $(BUILD_PACKAGES) python3-dev python3-venv
	PYTHON=$(PYTHON) scripts/setup demo $(VENV)
	touch $@

$(VENV)/.dev: $(VENV)/.demo
	scripts/apt-install $(TEST_PACKAGES) $(LINT_PACKAGES) $(CLANG_PACKAGES)
	scripts/setup dev $(VENV)
	touch $@

include $(wildcard make/*.mk)

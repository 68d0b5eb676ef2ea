# Each target sets up what it needs: system packages, a virtual environment in .venv, and the build.

PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_ARGS ?=

# The CUDA build and the slow checks then reuse what they have in common with the main build.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)

BIN := $(abspath $(VENV))/bin
CXX_SOURCES = $(shell find include src python tests examples -name '*.h' -o -name '*.cc' -o -name '*.cu')

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo test test-cpp test-python test-slow lint format bench build clean

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

demo: $(VENV)/.demo build ## Run the operators on a photo, or on PHOTO=path
	$(BIN)/python examples/demo.py --output build/demo.png $(if $(PHOTO),-- "$(PHOTO)")

test: lint test-cpp test-cuda-build test-python ## Linters, type checker, GoogleTest and pytest

lint: $(VENV)/.dev build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@echo clang-format; clang-format --dry-run --Werror $(CXX_SOURCES)
	run-clang-tidy -quiet -p build/dev -j $(JOBS) '^$(CURDIR)/(src|python|tests)/.*\.cc$$' \
	  >build/clang-tidy.log 2>&1 || { grep -A3 'error:' build/clang-tidy.log; exit 1; }

test-cpp: $(VENV)/.dev build
	ctest --test-dir build/dev --output-on-failure

test-python: $(VENV)/.dev build
	$(BIN)/pytest -q -n $(JOBS)

test-slow: $(VENV)/.dev build ## The tests that take long or need much memory
	$(BIN)/pytest -q -m slow

bench: $(VENV)/.dev build ## Time foveal against its peers
	$(BIN)/foveal bench

format: $(VENV)/.dev ## Format the sources
	$(BIN)/ruff format .
	clang-format -i $(CXX_SOURCES)

# The C++ tests are built once their tools are there, which keeps a first `make demo` short.
build: $(VENV)/.demo
	cmake --preset dev -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING \
	  -DFOVEAL_TESTS=$$(test -e $(VENV)/.dev && echo ON || echo OFF) $(CMAKE_ARGS)
	cmake --build build/dev -j $(JOBS)

clean: ## Remove the build, and keep the virtual environment
	rm -rf build python/foveal/_core.*.so

# .venv/.demo and .venv/.dev mark a dependency group of pyproject.toml as installed.
$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml scripts/setup
	PYTHON=$(PYTHON) scripts/setup $* $(VENV)
	touch $@

include $(wildcard make/*.mk)

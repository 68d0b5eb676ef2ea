# The slow checks. Each is worth running before a release.
.PHONY: check-install check-sanitizers check-clang check-aarch64 check-newest-libraries \
  check-scaling soak cpp-tools clang-tools

# $(call run_cpp_tests,preset,build folder,CMake arguments)
define run_cpp_tests
cmake --preset $(1) -B build/$(2) -DFOVEAL_TESTS=ON --log-level=WARNING $(3)
cmake --build build/$(2) -j $(JOBS) -- -k 0
ctest --test-dir build/$(2) --output-on-failure -j $(JOBS)
endef

cpp-tools:
	scripts/apt-install $(BUILD_PACKAGES) $(TEST_PACKAGES)

clang-tools: cpp-tools
	scripts/apt-install $(CLANG_PACKAGES)

check-install: $(VENV)/.dev ## Install as a wheel, an sdist, from git and with CMake, and run each
	scripts/check-install $(VENV) $(WAYS)

check-sanitizers: clang-tools ## The C++ tests, optimised and on every target, under ASan with UBSan and under TSan
	$(call run_cpp_tests,asan,asan,-DCMAKE_CXX_COMPILER=$(CLANG))
	$(call run_cpp_tests,tsan,tsan)

check-clang: clang-tools ## The C++ tests, built with Clang
	$(call run_cpp_tests,release,clang,-DCMAKE_CXX_COMPILER=$(CLANG))

check-aarch64: cpp-tools ## The C++ tests on NEON, under qemu-user (Debian)
	scripts/apt-install g++-aarch64-linux-gnu qemu-user
	scripts/fetch-aarch64-libraries build/aarch64-root
	$(call run_cpp_tests,aarch64,aarch64)

NEWEST_PACKAGE = $(CURDIR)/build/newest-libraries/python/foveal
NEWEST_PYTHON = PYTHONPATH=$(dir $(NEWEST_PACKAGE)) $(BIN)/python

# The Python tests are the ones that decode 12-bit and lossless files, which need libjpeg-turbo 3.
check-newest-libraries: $(VENV)/.dev ## The C++ and JPEG tests on conda-forge's Highway and libjpeg-turbo
	test -d build/newest/include/hwy || \
	  micromamba create -qy -p $(CURDIR)/build/newest -c conda-forge 'libhwy>=1.4' 'libjpeg-turbo>=3.1'
	$(call run_cpp_tests,release,newest-libraries,-DCMAKE_PREFIX_PATH=$(CURDIR)/build/newest \
	  -DFOVEAL_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python -DFOVEAL_EXTENSION_DIR=$(NEWEST_PACKAGE))
	tar -C python/foveal -c --exclude='*.so' --exclude=__pycache__ . | tar -C $(NEWEST_PACKAGE) -x
	$(NEWEST_PYTHON) -m foveal info | grep 'libjpeg-turbo [3-9]'
	$(NEWEST_PYTHON) -m pytest -q tests/python/jpeg

soak: $(VENV)/.demo build ## 100,000 calls from many threads, with failures and forks, in flat memory
	PYTHONPATH=tests/python $(BIN)/python -m stress.soak

check-scaling: $(VENV)/.demo build ## Time and memory at ten times the benchmark size; or ONLY=pattern
	PYTHONPATH=tests/python $(BIN)/python -m stress.scaling $(ONLY)

# The slow checks. Each is worth running before a release.
.PHONY: check-sanitizers check-clang check-aarch64 check-scaling soak cpp-tools clang-tools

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

check-sanitizers: clang-tools ## The C++ tests, optimised and on every target, under ASan with UBSan and under TSan
	$(call run_cpp_tests,asan,asan,-DCMAKE_CXX_COMPILER=$(CLANG))
	$(call run_cpp_tests,tsan,tsan)

check-clang: clang-tools ## The C++ tests, built with Clang
	$(call run_cpp_tests,release,clang,-DCMAKE_CXX_COMPILER=$(CLANG))

check-aarch64: cpp-tools ## The C++ tests on NEON, under qemu-user (Debian)
	scripts/apt-install g++-aarch64-linux-gnu qemu-user
	scripts/fetch-aarch64-libraries build/aarch64-root
	$(call run_cpp_tests,aarch64,aarch64)

soak: $(VENV)/.dev build ## A million calls from many threads, with failures and forks, in flat memory
	PYTHONPATH=tests/python $(BIN)/python -m stress.soak

check-scaling: $(VENV)/.dev build ## Time and memory at ten times the benchmark size; or ONLY=pattern
	PYTHONPATH=tests/python $(BIN)/python -m stress.scaling $(ONLY)

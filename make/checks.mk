# The slow checks. Each is worth running before a release.
.PHONY: check-install check-sanitizers check-clang check-aarch64 check-newest-libraries

# $(call run_cpp_tests,preset,build folder,CMake arguments)
define run_cpp_tests
cmake --preset $(1) -B build/$(2) -DFOVEAL_TESTS=ON --log-level=WARNING $(3)
cmake --build build/$(2) -j $(JOBS)
ctest --test-dir build/$(2) --output-on-failure
endef

check-install: $(VENV)/.dev ## Install as a wheel, an sdist, from git and with CMake, and run each
	scripts/check-install $(VENV) $(WAYS)

check-sanitizers: $(VENV)/.dev ## The C++ tests under ASan with UBSan, and under TSan
	$(call run_cpp_tests,asan,asan)
	$(call run_cpp_tests,tsan,tsan)

check-clang: $(VENV)/.dev ## The C++ tests, built with Clang
	scripts/apt-install clang
	$(call run_cpp_tests,release,clang,-DCMAKE_CXX_COMPILER=clang++)

check-newest-libraries: $(VENV)/.dev ## The C++ tests on conda-forge's Highway and libjpeg-turbo
	test -d build/newest || micromamba create -qy -p $(CURDIR)/build/newest -c conda-forge libhwy libjpeg-turbo
	$(call run_cpp_tests,release,newest-libraries,-DCMAKE_PREFIX_PATH=$(CURDIR)/build/newest)

check-aarch64: $(VENV)/.dev ## The C++ tests on NEON, under qemu-user (Debian)
	scripts/apt-install g++-aarch64-linux-gnu qemu-user
	scripts/fetch-aarch64-libraries build/aarch64-root
	$(call run_cpp_tests,aarch64,aarch64)

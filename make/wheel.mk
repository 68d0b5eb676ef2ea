# The wheels, and the checks of what they carry. These need micromamba.
.PHONY: wheel check-install check-newest-libraries

# The last is built on the stable ABI, and serves every later Python.
WHEEL_PYTHONS ?= 3.10 3.11 3.12
CONDA = $(CURDIR)/build/conda

# GCC 14, as in the manylinux_2_28 image, with that platform's glibc.
$(CONDA)/.done: scripts/fetch-conda-libraries
	scripts/apt-install cmake ninja-build ccache
	scripts/fetch-conda-libraries $(CONDA) gxx=14 sysroot_linux-64=2.28 gtest gmock libpng zlib
	touch $@

wheel check-newest-libraries: export CXX = $(CONDA)/bin/g++
wheel check-newest-libraries: export CMAKE_PREFIX_PATH = $(CONDA)

# Through ccache, the library is compiled once for them all. The platform's own libstdc++ is too old
# for C++20. libgcc stays shared, since glibc ends threads with the system's unwinder.
wheel: $(CONDA)/.done ## Build the manylinux_2_28 wheels for x86-64 into dist/
	rm -f dist/*.whl
	for version in $(WHEEL_PYTHONS); do \
	  LDFLAGS=-static-libstdc++ CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) scripts/build-wheel $$version || exit 1; \
	done

check-install: $(VENV)/.dev wheel ## Install the wheels, an sdist, from git and with CMake, and run each; or WAYS=wheels
	scripts/check-install $(VENV) $(WAYS)

WHEEL_SITE = $(CURDIR)/build/newest-libraries/site
WHEEL_PYTHON = PYTHONPATH=$(WHEEL_SITE) $(BIN)/python

# The build is as deep in the tree as a wheel's, so ccache has the library already.
# The Python tests are the ones that decode 12-bit and lossless files, which need libjpeg-turbo 3.
check-newest-libraries: $(VENV)/.dev wheel ## The C++ and JPEG tests on the wheels' compiler and libraries
	$(call run_cpp_tests,release,wheel/tests/cmake)
	rm -rf $(WHEEL_SITE)
	$(BIN)/uv pip install -q --python $(BIN)/python --target $(WHEEL_SITE) --no-deps --no-index -f dist foveal
	$(WHEEL_PYTHON) -m foveal info | grep 'libjpeg-turbo [3-9]'
	$(WHEEL_PYTHON) -m pytest -q tests/python/jpeg

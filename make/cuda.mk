.PHONY: gpu-check gpu-build test-cuda-build

GPU_PYTHON = PYTHONPATH=$(CURDIR)/build/cuda/python $(PYTHON)
SANITIZE = PYTORCH_NO_CUDA_MEMORY_CACHING=1 PYTHONPATH=$(CURDIR)/build/cuda/python \
  compute-sanitizer --error-exitcode 1 --kernel-name kns=foveal
KERNEL_TESTS = -m pytest -q tests/python/cuda/test_kernels.py

# It installs nothing, so it needs no network; docs/cuda.md lists what it expects. It withdraws the
# last approval first, so that a failure leaves none.
gpu-check: gpu-build ## On a GPU: compare with the CPU, run compute-sanitizer, benchmark, approve
	$(GPU_PYTHON) -c 'import torch; torch.cuda.init()'
	$(GPU_PYTHON) -c 'from foveal.torch._cuda import record_approval; record_approval([])'
	$(GPU_PYTHON) -m pytest -q -m '' tests/python/cuda
	$(SANITIZE) --tool memcheck $(PYTHON) $(KERNEL_TESTS)
	$(SANITIZE) --tool racecheck $(PYTHON) $(KERNEL_TESTS)
	$(GPU_PYTHON) bench/gpu/run.py --approve

gpu-build:
	cmake --preset cuda -DPython_EXECUTABLE=$$(command -v $(PYTHON)) --log-level=WARNING $(CMAKE_ARGS)
	cmake --build build/cuda -j $(JOBS)
	tar -C python -c --exclude='*.so' --exclude=__pycache__ foveal | tar -C build/cuda/python -x

# Wherever nvcc exists, `make test` proves that the back end builds, and imports without a GPU.
test-cuda-build: $(VENV)/.dev
ifeq ($(shell command -v nvcc),)
	@echo "There is no nvcc, so the CUDA back end is not compiled."
else
	$(MAKE) gpu-build PYTHON=$(BIN)/python CMAKE_ARGS="-DCMAKE_CUDA_ARCHITECTURES=90 -DFOVEAL_WERROR=ON"
	PYTHONPATH=build/cuda/python $(BIN)/python -c 'import foveal; assert foveal.build_info()["cuda"]'
endif

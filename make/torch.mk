.PHONY: bench-programs

bench-programs: $(VENV)/.dev build ## Time plain PyTorch programs with and without foveal
	$(BIN)/python bench/programs.py

.PHONY: bench-programs bench-examples figures check-pillow

$(VENV)/.programs: $(VENV)/.dev
	scripts/setup programs $(VENV)
	touch $@

bench-programs: $(VENV)/.programs build ## Time loaders and model parts, plain and on foveal; needs FOVEAL_DATA
	status=0; for programs in loaders models; do \
	  $(BIN)/python bench/programs/compare.py bench/programs/$$programs.py || status=1; \
	done; exit $$status

bench-examples: $(VENV)/.dev build ## Time the examples and two training steps, plain and on foveal
	$(BIN)/python bench/examples.py

# A missed target is published too, so compare.py's exit code does not count.
figures: $(VENV)/.programs build ## Measure everything, and rewrite docs/performance.md's tables and the charts
	mkdir -p build/figures
	-$(MAKE) -s bench-programs >build/figures/programs.txt
	$(BIN)/python bench/examples.py --json build/figures/examples.json
	$(BIN)/foveal bench --json >build/figures/operators.json
	$(BIN)/python bench/nms_scaling.py docs/images/nms-scaling.png
	$(BIN)/python bench/publish.py build/figures

check-pillow: $(VENV)/.dev build ## Pillow's own tests and ours on each served release; or RELEASES=12.0.0
	scripts/check-pillow $(VENV) $(RELEASES)

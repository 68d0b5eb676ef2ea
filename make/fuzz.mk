FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.cc,%,$(wildcard tests/fuzz/*_fuzzer.cc))
CORPORA = $(FUZZERS:%=build/fuzz/corpus/%)

.PHONY: fuzz

# The corpus grows from run to run. An input that fails is saved beside it.
fuzz: clang-tools ## Run each libFuzzer target for FUZZ_SECONDS under ASan and UBSan
	cmake --preset asan -DCMAKE_CXX_COMPILER=$(CLANG) --log-level=WARNING $(CMAKE_ARGS)
	cmake --build build/asan -j $(JOBS) --target write_jpeg_seeds $(FUZZERS:%=%_fuzzer)
	mkdir -p $(CORPORA)
	build/asan/tests/fuzz/write_jpeg_seeds $(filter %_jpeg,$(CORPORA))
	for name in $(FUZZERS); do \
	  build/asan/tests/fuzz/$${name}_fuzzer build/fuzz/corpus/$$name -max_total_time=$(FUZZ_SECONDS) \
	    -timeout=20 -print_final_stats=1 -artifact_prefix=build/fuzz/$$name- || exit 1; \
	done

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/src/bin/*.rs)))

.PHONY: fuzz

# RUSTC_BOOTSTRAP lets a stable compiler take the sanitizer's flags.
fuzz: setup
	cargo fuzz --version || cargo install --locked cargo-fuzz
	$(BIN)/python -m fuzz.prepare
	for target in $(FUZZ_TARGETS); do \
		RUSTC_BOOTSTRAP=1 cargo fuzz run $$target -- -dict=fuzz/tables/$$target.dict \
			-max_len=1024 -timeout=5 -max_total_time=$(FUZZ_SECONDS) || exit 1; \
	done

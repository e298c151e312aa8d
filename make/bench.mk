BENCHMARKS := streaming whole native render convert cli tools grammar tokens wire servers startup scaling
# `make bench ONLY=render` runs one again, and keeps the saved figures of the others.
ONLY ?= $(BENCHMARKS)
# vLLM's copy of `openai_harmony` has the same module name, so the real one goes in a folder apart.
PEERS = $(HEAVY_VENV)/peers

.PHONY: bench

# Each runs in a process of its own, so that none is slowed by what another has imported.
bench: setup-heavy
	$(HEAVY)/python -m pip install --quiet --no-warn-conflicts --group peers
	$(HEAVY)/python -m pip install --quiet --no-deps --upgrade --target $(PEERS) --group peers-apart
	for name in $(ONLY); do PYTHONPATH=$(PEERS) $(HEAVY)/python -m bench $$name || exit 1; done
	$(HEAVY)/python -m bench.page $(BENCHMARKS)

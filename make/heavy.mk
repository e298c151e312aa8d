# One environment for everything that needs torch or a server package. It runs on a CPU.
HEAVY_VENV := .venv-heavy
HEAVY := $(HEAVY_VENV)/bin

.PHONY: setup-heavy test-servers

setup-heavy: $(HEAVY_VENV)/.built

test-servers: setup-heavy
	$(HEAVY)/pytest -q -m heavy tests/servers

$(HEAVY_VENV)/.tools: pyproject.toml
	$(PYTHON) -m venv $(HEAVY_VENV)
	$(HEAVY)/python -m pip install --quiet 'pip>=25.1'
	$(HEAVY)/python -m pip install --quiet --no-warn-conflicts --group heavy
	$(HEAVY)/python -m pip install --quiet --no-deps --group servers
	touch $@

# A real install, since the servers find their plugins through its entry points.
$(HEAVY_VENV)/.built: $(HEAVY_VENV)/.tools $(RUST_SOURCES)
	PYO3_PYTHON=$(abspath $(HEAVY)/python) \
		$(HEAVY)/python -m pip install --quiet --no-warn-conflicts --editable .
	touch $@

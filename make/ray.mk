# Ray is large, so it has an environment of its own.
RAY_VENV := .venv-ray

.PHONY: test-ray

test-ray: $(RAY_VENV)/.built
	$(RAY_VENV)/bin/pytest -q -m heavy tests/datasets/test_cluster.py

$(RAY_VENV)/.built: pyproject.toml $(RUST_SOURCES)
	$(PYTHON) -m venv $(RAY_VENV)
	PYO3_PYTHON=$(abspath $(RAY_VENV)/bin/python) \
		$(RAY_VENV)/bin/pip install --quiet --editable '.[ray]' pytest hypothesis
	touch $@

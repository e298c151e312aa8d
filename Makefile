PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find src -name '*.rs')
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: setup demo test lint

setup: $(VENV)/.tools $(VENV)/.built

demo: $(VENV)/.built
	$(BIN)/formats convert examples/weather.jsonl --to harmony

test: setup
	cargo test --quiet
	$(BIN)/pytest -q -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for crate in . fuzz bench/native; do cargo fmt --check --manifest-path $$crate/Cargo.toml || exit 1; done
	cargo clippy --quiet --all-targets --all-features -- -D warnings
	for crate in fuzz bench/native; do \
		cargo clippy --quiet --manifest-path $$crate/Cargo.toml -- -D warnings || exit 1; \
	done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'

$(VENV)/.tools: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-warn-conflicts --group test
	$(BIN)/pip install --quiet --no-deps --group oracles
	touch $@

$(VENV)/.built: pyproject.toml $(RUST_SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --no-warn-conflicts --editable .
	touch $@

# Targets that need torch, Ray, a server package or the peers of the benchmarks.
include $(wildcard make/*.mk)

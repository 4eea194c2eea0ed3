PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
TRACES ?= examples/runs.jsonl

.PHONY: demo test lint bench faults check-install dev

demo: .venv/core.installed
	@$(BIN)/python examples/demo.py "$(TRACES)"

test: dev
	$(BIN)/hardwon download-model
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: dev
	$(BIN)/python -m benchmarks.speed

faults: dev
	HARDWON_TEST_FAULTS=full $(BIN)/pytest tests/faults tests/cards/test_lifecycle.py

check-install: dev
	$(BIN)/python scripts/check_install.py

dev: .venv/dev.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing hardwon in .venv"
	@$(PIP) --editable .
	@touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing hardwon, its extras and the test tools in .venv"
	@$(PIP) --editable '.[dev]'
	@touch $@ .venv/core.installed

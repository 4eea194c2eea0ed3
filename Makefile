PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4
TRACES ?= examples/runs.jsonl
AGENTS ?= $(CURDIR)/build/agents

.PHONY: demo test test-all lint docs bench bench-browsers record-browsers faults real-agents check-install check-lowest check-neighbours dev real-spans

demo: .venv/core.installed
	@$(BIN)/python examples/demo.py "$(TRACES)"

# Where the environment forbids bytecode, each process that a test starts would compile the sources again.
test test-all check-lowest: export PYTHONDONTWRITEBYTECODE :=

test: dev
	$(BIN)/hardwon download-model
	$(PYTEST) -m "not slow" $(OPTIONS)

test-all: dev
	$(MAKE) test OPTIONS="--cov --cov-report="
	$(PYTEST) -m slow --cov --cov-append --cov-report term

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: .venv/docs.installed
	$(BIN)/mkdocs build --strict

bench: dev
	@$(BIN)/python -m benchmarks.speed

bench-browsers: dev build/browsers/node_modules
	$(BIN)/python -m benchmarks.browser build/browsers

record-browsers: dev build/browsers/node_modules build/browsers/venv
	$(BIN)/python -m benchmarks.browser.record build/browsers

faults: dev
	HARDWON_TEST_FAULTS=full $(BIN)/pytest tests/faults tests/cards/test_lifecycle.py

# Needs npm and tmux. With RECORD=1 it also replaces the logs in tests/real_agents/recorded.
real-agents: dev
	$(BIN)/hardwon download-model
	npm install --silent --no-audit --no-fund --prefix "$(AGENTS)" @anthropic-ai/claude-code@latest @openai/codex@latest
	HARDWON_TEST_AGENTS="$(AGENTS)/node_modules/.bin" HARDWON_TEST_RECORD=$(RECORD) $(BIN)/pytest tests/real_agents

# Records the newest real instrumentations against a scripted model on loopback, and reads what they wrote.
real-spans: dev
	for set in frameworks adk; do \
		$(PYTHON) -m venv .venv/$$set && \
		.venv/$$set/bin/pip install --quiet --upgrade --requirement scripts/real_spans/$$set.txt || exit; \
	done
	.venv/frameworks/bin/python scripts/real_spans/record.py tests/ingest/recorded openai
	.venv/frameworks/bin/python scripts/real_spans/record.py tests/ingest/recorded lang
	.venv/adk/bin/python scripts/real_spans/record.py tests/ingest/recorded google
	$(BIN)/pytest tests/ingest/test_recorded_spans.py tests/server/test_recorded_spans.py

check-install: dev
	$(BIN)/python scripts/check_install.py

check-lowest: dev
	$(BIN)/python scripts/check_versions.py lowest

check-neighbours: dev
	$(BIN)/python scripts/check_versions.py neighbours

dev: .venv/dev.installed

build/browsers/node_modules:
	npm install --prefix build/browsers --ignore-scripts @playwright/mcp@0.0.86 chrome-devtools-mcp@1.13.0 agent-browser@0.27.0

build/browsers/venv:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet browser-use==0.13.14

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

.venv/docs.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing hardwon and the documentation tools in .venv"
	@$(PIP) --editable '.[docs]'
	@touch $@ .venv/core.installed

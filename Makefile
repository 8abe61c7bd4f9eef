PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# pip would compile every library, on one core. Python compiles the few that it loads, unless it may not keep the result.
COMPILE := $(BIN)/python -m compileall -qq -j0 .venv/lib || true

.PHONY: demo test lint bench generated

demo: .venv/installed
	@$(BIN)/issuelens demo

test: .venv/installed-dev .cache/fetched
	$(BIN)/pytest --numprocesses auto $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .cache/fetched
	$(BIN)/python -m benchmarks $(ARGS)

generated: .venv/installed-dev
	$(BIN)/python -m tests.rigs.schemas
	$(BIN)/python -m tests.rigs.cli_reference

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing IssueLens into .venv" >&2
	@$(PIP) --no-compile --editable .
	@[ -z "$$PYTHONDONTWRITEBYTECODE" ] || $(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --no-compile --editable '.[dev]'
	@$(COMPILE)
	@touch $@ .venv/installed

# GitHub's API description, its sample events and the Copilot runtime. Without npm, the tests that need them are skipped.
.cache/fetched: Makefile
	@mkdir -p .cache
	@if command -v npm >/dev/null; then \
		npm install --prefix .cache --no-save --no-audit --no-fund --ignore-scripts \
			@octokit/openapi@24.0.0 @octokit/webhooks-examples@7.6.1 \
			@github/copilot-$$(node -p 'process.platform + "-" + process.arch')@1.0.102 && touch $@; \
	fi

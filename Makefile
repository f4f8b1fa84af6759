PYTHON ?= python3
BIN := .venv/bin
# msgraph-sdk alone has 16,000 files, and compiling them would take longer than all the rest.
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/hub demo $(if $(PORT),--port $(PORT))

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=3 --dist=worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	for database in sqlite postgresql; do \
	  for measure in cycle start wake large_store busy; do \
	    $(BIN)/python -m benchmarks.$$measure --database $$database || exit; \
	  done; \
	done
	$(BIN)/python -m benchmarks.features

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hub needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing hub into .venv"
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed

.venv/installed-bench: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[dev,bench]'
	@touch $@ .venv/installed .venv/installed-dev

# Every target makes the environment that it needs in $(VENV), from constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORKERS ?= --numprocesses 2 --dist loadfile
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo lint test test-slow bench

install: $(VENV)/installed

demo: $(VENV)/installed
	$(BIN)/jaxtts demo

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The quick tests spend their time compiling tiny models, so XLA is told not to optimise them.
test: lint
	JAX_DISABLE_MOST_OPTIMIZATIONS=1 $(BIN)/pytest -m "not slow" $(WORKERS)

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -m slow $(WORKERS)

bench: $(VENV)/installed
	$(BIN)/python benchmarks/steps_per_update.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --editable ".[evaluate,dev]"
	touch $@

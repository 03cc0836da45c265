# Every target makes the environment that it needs in $(VENV), from constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORKERS ?= --numprocesses 2 --dist loadfile
# The workers fill the cores already, so to compile in parallel only adds work.
ONE_THREAD := --xla_cpu_parallel_codegen_split_count=1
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

# The quick tests spend their time compiling tiny models, so XLA is told to make code quickly, not
# to make quick code. The slow tests run the code that users get.
test: lint
	JAX_DISABLE_MOST_OPTIMIZATIONS=1 XLA_FLAGS="$(ONE_THREAD) --xla_cpu_use_fusion_emitters=false" \
		$(BIN)/pytest -m "not slow" $(WORKERS)

test-slow: $(VENV)/installed-dev
	XLA_FLAGS="$(ONE_THREAD)" $(BIN)/pytest -m slow $(WORKERS)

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

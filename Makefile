# Every target makes the environment that it needs in $(VENV), from constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# In the folders' order: xdist's own starts the files of a few long tests last, and a core idles.
WORKERS ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder
test-slow: WORKERS = --numprocesses 2 --dist worksteal
# The workers fill the cores already, so to compile in parallel only adds work.
ONE_THREAD := --xla_cpu_parallel_codegen_split_count=1
# The quick tests spend their time compiling tiny models, so XLA is told to make code quickly, not
# to make quick code. The slow tests run the code that users get.
QUICK := JAX_DISABLE_MOST_OPTIMIZATIONS=1
OLD_EMITTERS := --xla_cpu_use_fusion_emitters=false # The newest jax has none.
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
FUZZ_SECONDS ?= 600
NEW_PYTHON ?= python3.13
CHECK_PYTHON ?= $(if $(wildcard $(BIN)/jaxtts),$(BIN)/python,$(PYTHON))

.PHONY: install install-speak demo lint test test-slow test-long test-colab test-versions fuzz bench accelerator-check

install: $(VENV)/installed

# FROM may also be a wheel, or a git URL.
install-speak: | $(BIN)/python
	$(INSTALL) --no-deps $(or $(FROM),--editable .)
	$(BIN)/python -I -m jaxtts.install_speak --quiet --constraint constraints.txt

demo: $(VENV)/installed
	$(BIN)/jaxtts demo

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(QUICK) XLA_FLAGS="$(ONE_THREAD) $(OLD_EMITTERS)" $(BIN)/pytest -m "not slow" $(WORKERS)

test-slow: $(VENV)/installed-dev
	XLA_FLAGS="$(ONE_THREAD)" $(BIN)/pytest -m "slow and not long" $(WORKERS)

test-long: $(VENV)/installed-dev
	XLA_FLAGS="$(ONE_THREAD)" $(BIN)/pytest -m long $(WORKERS)

# The notebooks' install cell, in new environments with Colab's packages.
test-colab: $(VENV)/installed-dev
	NEW_PYTHON="$(NEW_PYTHON)" $(BIN)/pytest tests/colab/test_runtimes.py

# Pitch needs a CORPUS, and aligning also the program MFA. See docs/results.md.
bench: $(VENV)/installed-dev
	$(INSTALL) --editable ".[bench]"
	$(BIN)/python benchmarks/speaking_speed.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/vocoding_speed.py $(ARGS)
	$(BIN)/python benchmarks/training_speed.py $(ARGS)
	$(if $(CORPUS),$(BIN)/python benchmarks/pitch_speed.py "$(CORPUS)")
	$(if $(MFA),$(BIN)/python benchmarks/aligning_speed.py "$(CORPUS)" --mfa "$(MFA)")

# Each gets an environment of its own. torch keeps its pin, as it is only the tests' peer.
test-versions: .venv-colab/installed .venv-newest/installed
	$(QUICK) XLA_FLAGS="$(ONE_THREAD) $(OLD_EMITTERS)" \
		.venv-colab/bin/pytest -m "not slow" $(WORKERS)
	$(QUICK) XLA_FLAGS="$(ONE_THREAD)" .venv-newest/bin/pytest -m "not slow" $(WORKERS)

fuzz: $(VENV)/installed-dev
	$(INSTALL) --editable ".[fuzz]"
	for name in $(or $(PARSERS),$$($(BIN)/python -m tests.fuzz.run)); do \
		$(BIN)/python -m tests.fuzz.run $$name $(FUZZ_SECONDS) || exit; \
	done

# In the environment that holds the accelerator's own jax, so it makes none. See docs/training.md.
accelerator-check:
	$(CHECK_PYTHON) benchmarks/accelerator_check.py $(ARGS)

.venv-colab/installed: PINS := jax==0.7.2 jaxlib==0.7.2 flax==0.11.2
.venv-colab/installed .venv-newest/installed: setup.cfg
	$(NEW_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --upgrade --upgrade-strategy eager \
		--editable ".[evaluate,tfds,dev]" $(shell grep ^torch== constraints.txt) $(PINS)
	$(@D)/bin/python -m pip install --quiet --no-deps --requirement judges.txt
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed judges.txt
	$(INSTALL) --editable ".[evaluate,tfds,dev]"
	$(INSTALL) --no-deps --requirement judges.txt
	touch $@

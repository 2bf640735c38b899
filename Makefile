# Needs Python 3.11 to 3.14. ARGS goes to the command: make run ARGS="--port 8080"
PYTHON ?= python3
UV ?= uv
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test test-slow lint bench chaos load pins

run: $(VENV)/.service
	$(BIN)/foldwise serve $(ARGS)

# Two files run at a time, each with services of its own. They keep their order, so that the quick unit tests come last.
# The variables make idle threads sleep, since spinning would take a core from the other tests.
test: MARKS = not slow
test-slow: MARKS = slow
test test-slow: $(VENV)/.dev
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m "$(MARKS)" $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(INSTALL) --group bench
	$(BIN)/python -m benchmarks $(ARGS)

chaos load: $(VENV)/.dev
	$(BIN)/python -m benchmarks.$@ $(ARGS)

# After a change to the dependencies. It keeps the versions that still fit; ARGS=--upgrade moves them all.
pins:
	$(UV) pip compile pyproject.toml --extra boosters --group dev --group bench --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Foldwise needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.service: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Foldwise into $(VENV). The first time takes a minute or two."
	$(INSTALL) --editable ".[boosters]"
	$(BIN)/python -m foldwise_worker.engine.kernels.loading
	@touch $@

# The pip that comes with Python may be too old to know dependency groups.
$(VENV)/.dev: $(VENV)/.service
	$(INSTALL) --upgrade pip
	$(INSTALL) --group dev
	@touch $@

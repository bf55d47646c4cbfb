PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: test exhaustive lint demo bench reference

# Many tests start a new process, which should find bytecode even where Python is told to write none.
test: lint
	$(BIN)/python -m compileall -q xdsl_apfloat
	$(BIN)/pytest -n auto

exhaustive: $(INSTALLED)
	$(BIN)/pytest -n auto tests/exhaustive/check_*.py
	$(BIN)/pytest -n auto --all-cases -m halved

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	$(BIN)/python benchmarks/run.py

reference: $(INSTALLED)
	$(BIN)/python docs/reference.py

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name one, as in: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

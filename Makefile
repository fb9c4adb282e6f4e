PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install --quiet

.PHONY: run test lint wheel-check

run: $(VENV)/.run-ready
	$(BIN)/streamlit run streamlit_app.py

test: $(VENV)/.dev-ready
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(VENV)/.dev-ready
	$(BIN)/python -m tests.installed wheel
	$(BIN)/python -m tests.installed runtime

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or newer is needed: make PYTHON=python3.12 ..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run-ready: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) -r requirements.txt
	touch $@

$(VENV)/.dev-ready: requirements.txt requirements-dev.txt pyproject.toml | $(BIN)/python
	$(INSTALL) -r requirements-dev.txt
	touch $@ $(VENV)/.run-ready

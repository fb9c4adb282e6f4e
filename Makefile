PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install --quiet

# Tests start many processes, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint wheel-check check-wheel check-runtime

# The app prints its owner link, and opens it in the browser.
run: $(VENV)/.run-ready
	$(BIN)/streamlit run streamlit_app.py

test: $(VENV)/.dev-ready
	$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder

lint: $(VENV)/.dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: check-wheel check-runtime

check-wheel check-runtime: check-%: $(VENV)/.dev-ready
	$(BIN)/python -m tests.installed $*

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

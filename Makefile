PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test derivation lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: $(INSTALLED)
	$(BIN)/halfknown demo

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

derivation: $(INSTALLED)
	$(BIN)/python docs/build_derivation.py

# Needs uv. Run it after changing a dependency in pyproject.toml.
lock:
	uv pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--custom-compile-command "make lock" --quiet --output-file requirements.lock

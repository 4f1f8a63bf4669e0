ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= $(shell command -v python3.11 || command -v python3)
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
LOWEST := build/lowest
PYTEST := -m pytest --numprocesses auto --maxprocesses 4
# For `make quick`: what is released, and the packages that all the others stand on.
TESTS := tests/interface tests/storage/test_formats.py tests/storage/test_large_samples.py \
	tests/core tests/risk tests/features tests/tables/formats tests/learners tests/tables/test_dataset.py
# The tests start many processes, which would each compile the libraries again.
unexport PYTHONDONTWRITEBYTECODE
BASE := .venv/base-installed
INSTALLED := .venv/installed
# Left out of the lock: a build of torch that needs these names them itself.
GPU_PACKAGES := cuda-bindings cuda-toolkit nvidia-cudnn-cu13 nvidia-cusparselt-cu13 \
	nvidia-nccl-cu13 nvidia-nvshmem-cu13 triton

.PHONY: install demo browser lint quick test test-lowest docs dist derivation lock

install: $(INSTALLED)

$(BASE): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock --editable .
	touch $@

$(INSTALLED): $(BASE)
	$(BIN)/python -m pip install --quiet --no-compile --requirement requirements.lock
	touch $@

demo: $(BASE)
	$(BIN)/halfknown demo

# For the report's tests, which are skipped without it.
browser:
	@command -v chromium >/dev/null || ! command -v apt-get >/dev/null || [ "$$(id -u)" != 0 ] || \
		(apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

quick: lint
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) --quiet $(TESTS)

test: lint browser docs
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST)

test-lowest: browser
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) tests/lowest.py > $(LOWEST).txt
	$(LOWEST)/$(SCRIPTS)/python -m pip install --quiet --no-compile --requirement $(LOWEST).txt --editable .
	OMP_NUM_THREADS=1 $(LOWEST)/$(SCRIPTS)/python $(PYTEST)

docs: $(INSTALLED)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

dist: $(INSTALLED)
	$(BIN)/python -m build

derivation: $(INSTALLED)
	$(BIN)/python docs/build_derivation.py

# Needs uv. Run it after changing a dependency in pyproject.toml.
lock:
	printf '%s\n' $(GPU_PACKAGES) | uv pip compile pyproject.toml --all-extras --group dev \
		--excludes - --universal --python-version 3.11 \
		--custom-compile-command "make lock" --quiet --output-file requirements.lock

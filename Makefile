VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALLED := .venv/.installed-$(VERSION)

.PHONY: demo test lint

demo: $(INSTALLED)-demo
	$(BIN)/bonaface demo

# The tests start hundreds of interpreters, which should neither compile the source again nor share out cores.
unexport PYTHONDONTWRITEBYTECODE
test: export OMP_NUM_THREADS = 1
test: $(INSTALLED)-test
	$(BIN)/python tests/matcher_file.py
	$(BIN)/bonaface models fetch
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# mypy reads the types of every optional dependency, PyTorch included.
lint: $(INSTALLED)-test $(INSTALLED)-train $(INSTALLED)-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED)-%: pyproject.toml | $(BIN)/python$(VERSION)
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# A .venv of another Python has no such file, and is replaced.
$(BIN)/python$(VERSION):
	$(PYTHON) -m venv --clear .venv

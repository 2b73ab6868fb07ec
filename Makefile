PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.installed-demo
	$(BIN)/bonaface demo

# The tests start hundreds of interpreters, which should neither compile the source again nor share out cores.
unexport PYTHONDONTWRITEBYTECODE
test: export OMP_NUM_THREADS = 1
test: .venv/.installed-test
	$(BIN)/python tests/matcher_file.py
	$(BIN)/bonaface models fetch
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# mypy reads the types of every optional dependency, PyTorch included.
lint: .venv/.installed-test .venv/.installed-train .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

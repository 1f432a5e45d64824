PYTHON ?= python3
# The newest jax needs Python 3.12.
GPU_PYTHON ?= python3.12
BIN := .venv/bin

# Between them these use every dependency, and they compile little.
FLOOR_TESTS := tests/core tests/config tests/documents tests/panels tests/matching \
	tests/app/test_server.py tests/data/test_datasets.py tests/evaluation/test_metrics.py

.PHONY: quickstart test lint lint-pages check-floors check-gpu

quickstart: .venv/installed
	$(BIN)/python train.py --config=configs/quickstart.py

test: .venv/installed
	$(BIN)/python -m pytest -q --numprocesses=2 --dist=loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The scripts and styles of the reports. Needs Node 20.
lint-pages: node_modules/.package-lock.json
	npm run lint

# The oldest versions that pyproject.toml allows: a part of the tests, then each command.
check-floors: .venv-floors/installed
	$(BIN)/uv pip install --quiet --python .venv-floors --no-deps --reinstall .
	.venv-floors/bin/python -m pytest -q --numprocesses=2 --dist=loadfile $(FLOOR_TESTS)
	tools/try_commands.sh .venv-floors/bin/urn

# Needs no GPU, but Linux and 5 GB for CUDA's libraries. See tools/check_gpu.py.
check-gpu: .venv-gpu/installed
	.venv-gpu/bin/python -m tools.check_gpu $(ARGS)

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-floors/installed: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-floors
	$(BIN)/uv pip compile --quiet --python .venv-floors --resolution lowest-direct pyproject.toml \
		> .venv-floors/floors.txt
	$(BIN)/uv pip install --quiet --python .venv-floors --constraint .venv-floors/floors.txt '.[dev]'
	touch $@

.venv-gpu/installed: pyproject.toml
	$(GPU_PYTHON) -m venv --clear .venv-gpu
	.venv-gpu/bin/python -m pip install --quiet uv
	.venv-gpu/bin/uv pip install --quiet --python .venv-gpu --requirement pyproject.toml --extra cuda12
	touch $@

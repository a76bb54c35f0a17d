PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs notebook

demo: .venv/ready
	KGPATH_OFFLINE=1 $(BIN)/kgpath pretrain --data sample
	KGPATH_OFFLINE=1 $(BIN)/kgpath train --data sample --relation worksFor --out runs/demo --overwrite
	$(BIN)/kgpath predict runs/demo --top 3

# Each of pytest's workers keeps to one core, or their threads would fight.
test: .venv/ready
	OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

notebook: .venv/ready
	$(BIN)/pip install --quiet -c constraints.txt -e ".[notebook]"
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab notebooks

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

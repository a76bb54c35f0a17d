PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs notebook

demo: .venv/installed
	$(BIN)/kgpath complete examples/staff.csv --top 3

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

notebook: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[notebook]"
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab notebooks

# What a user needs. The development tools take much longer to install.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[serve,rdf]"
	touch $@

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The folder that holds collections/ and tools/, for the benchmark and the paper's tables.
SHARED ?= ../shared
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo paper test test-neural lint bench install constraints

demo: install
	$(BIN)/mpirun -n 2 $(BIN)/testbed index partitions/demo demo/test.sgml --store-text --overwrite
	$(BIN)/mpirun -n 2 $(BIN)/testbed run partitions/demo --topics topics/demo.txt --fields desc,con --out runs/demo.txt
	$(BIN)/testbed eval qrels/demo-test.txt runs/demo.txt -m num_q -m map -m P.5 -m ndcg_cut.10

# The paper's tables: on reuters-routing if it is there, else on the demo collection. SET names another collection.
REUTERS := $(SHARED)/collections/reuters-routing
TABLES ?= routing adhoc cosine structure
SET ?= $(if $(wildcard $(REUTERS)),name=reuters train=$(REUTERS)/train.sgml.gz test=$(REUTERS)/test.sgml.gz \
	topics=$(REUTERS)/topics.txt train_topics=$(REUTERS)/topics.txt \
	train_qrels=$(REUTERS)/qrels.train.txt test_qrels=$(REUTERS)/qrels.test.txt)

paper: install
	@for table in $(TABLES); do \
		$(BIN)/testbed experiment experiments/paper-$$table.toml $(addprefix --set ,$(SET)) $(OPTIONS) || exit; \
	done

install: $(VENV)/.installed

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --quiet --numprocesses 2 --dist loadfile

# This installs torch, and downloads two small models.
test-neural: $(VENV)/.installed-dev $(VENV)/.installed-neural
	$(BIN)/python -m pytest --quiet -m neural

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# On a synthetic collection, unless SHARED is given or OPTIONS names another.
bench: $(VENV)/.installed-bench
	$(BIN)/python -m scripts.bench --work $(or $(WORK),partitions/bench) \
		$(if $(filter-out file,$(origin SHARED)),--shared $(SHARED)) $(OPTIONS)

# Needs uv.
constraints:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate --quiet \
		--output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[mpich]'
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[mpich,$*]'
	@touch $@ $(VENV)/.installed

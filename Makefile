PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin
UV := .tools/uv/bin/uv
# uv remembers a build, even after the pages that it made have been deleted.
REBUILD := $(if $(wildcard layers/roadwatch/pages/index.html),,--reinstall-package roadwatch)
SYNC := $(UV) sync --quiet --frozen --inexact $(REBUILD)
EXPORT := $(UV) export --quiet --frozen --no-emit-project --no-header --no-annotate
LAYERS := api clustering inference
# Some images set this, and each process would then compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

.PHONY: install install-dev install-all demo test test-training test-install check-data bench lint lock mysql

# Compiled now: where Python may not cache its bytecode, every command would start seconds later.
install: $(UV)
	$(SYNC) --compile-bytecode
	$(BIN)/python -m compileall -q layers/roadwatch

install-dev: $(UV)
	$(SYNC) --group dev

install-all: $(UV)
	$(SYNC) --all-groups

demo: install
	$(BIN)/roadwatch demo

test: install-dev mysql
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup \
		--ignore tests/training --ignore tests/install --ignore tests/real_data

test-training: install-all
	$(BIN)/pytest tests/training

test-install: install-dev
	$(BIN)/pytest tests/install

check-data: install-all
	ROADWATCH_TEST_DATA=$(abspath $(DATA)) $(BIN)/pytest tests/real_data

bench: install-all mysql
	$(BIN)/python -m bench --data $(DATA)

lint: install-all
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix web run check

# Dependencies are declared in pyproject.toml alone. Everything here is generated from it.
lock: $(UV)
	$(UV) lock --quiet
	$(EXPORT) --no-hashes --output-file requirements.txt
	echo "-e ." >> requirements.txt
	$(foreach layer,$(LAYERS),$(EXPORT) --only-group $(layer)-layer --output-file layers/$(layer).txt &&) true

mysql:
ifneq ($(CONDA),)
	@test -x .tools/mysql/bin/mysqld || $(CONDA) create --yes --quiet --prefix $(CURDIR)/.tools/mysql \
		--override-channels --channel conda-forge 'mysql-server=8.4'
else
	@command -v mysqld >/dev/null || echo "The MySQL tests need mysqld 8.4, or micromamba to fetch it."
endif

# Any Python will do here: uv finds or fetches the one that .python-version names.
$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check uv

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO_FLAGS ?=

.PHONY: demo test lint bench

demo: $(VENV)/.server
	$(BIN)/prefixwatch demo $(DEMO_FLAGS)

test: $(VENV)/.test
	$(BIN)/pytest -n 2 --dist worksteal --cluster

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: export PREFIXWATCH_BENCH_PHOENIX ?= $(VENV)/phoenix/bin/phoenix
bench: export PREFIXWATCH_BENCH_CCUSAGE ?= $(VENV)/ccusage/node_modules/.bin/ccusage
bench: $(VENV)/.bench $(VENV)/phoenix $(VENV)/ccusage
	$(BIN)/python -m benchmarks $(ONLY)

$(VENV)/phoenix:
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet "arize-phoenix==20.26.1" "opentelemetry-sdk<1.46"

$(VENV)/ccusage:
	npm install --silent --prefix $@ ccusage@20.0.24

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A stamp for each installed extra.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

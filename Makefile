PYTHON ?= python3
PORT ?= 8000
NAME ?= market
BIN := .venv/bin

.PHONY: run test lint install

# The made-up sample market, or your own: make run DATA=listings.csv.gz CURRENCY=EUR
run: .venv/installed
ifdef DATA
	$(BIN)/pricetree train "$$DATA" --name "$(NAME)" $(if $(CURRENCY),--currency "$(CURRENCY)") --promote --force
	$(BIN)/pricetree serve --port $(PORT)
else
	$(BIN)/pricetree demo --port $(PORT)
endif

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch .venv/installed $@

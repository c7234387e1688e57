PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PARTS := plant rules advisors decision server web cli
TYPING := build/typing/sinterwise

.PHONY: demo test lint types stubs

demo: $(VENV)/.product
	$(BIN)/sinterwise demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy does not follow the package-dir map in pyproject.toml, so link the parts into one tree.
types: $(VENV)/.dev
	@mkdir -p $(TYPING)
	@for part in $(PARTS) sinterwise/*.py proto/sinterwise/v1; do ln -sfn ../../../$$part $(TYPING)/; done
	$(BIN)/mypy

stubs: $(VENV)/.dev
	$(BIN)/python proto/generate.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev: | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.product

PYTHON ?= python3
BIN := .venv/bin
OUT ?= out

.PHONY: demo run test test-cluster test-consumers check

demo: .venv/installed
	$(BIN)/python examples/demo.py "$(OUT)/demo"

run: .venv/installed
	@test -n "$$INPUT" || { echo "Name your text: make run INPUT=path"; exit 2; }
	$(BIN)/python examples/demo.py "$(OUT)" "$$INPUT"

test: .venv/tests-installed
	$(BIN)/pytest

# A Spark master with two workers, reading from and writing to an S3 server.
test-cluster: .venv/tests-installed
	$(BIN)/pytest -m cluster

# The heavy readers of our files. Building fastText needs a C++ compiler, and the report's test needs Chromium.
test-consumers: .venv/consumers-installed
	$(BIN)/pytest -m consumers

check: .venv/tests-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tests-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@ .venv/installed

.venv/consumers-installed: .venv/tests-installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,consumers]'
	touch $@

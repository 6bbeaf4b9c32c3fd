PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test medspacy

demo: $(VENV)/.base
	@$(BIN)/negscope annotate \
	  "The scan shows no fracture, but the pain may indicate a sprain." \
	  "She denies fever, chills or cough. Pneumonia cannot be excluded." \
	  "These results suggest that the protein does not bind DNA."

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -rs -n 2 --dist loadfile

# medspaCy, for the benchmark and for one test, in an environment of its own.
medspacy:
	$(PYTHON) -m venv .venv-medspacy
	.venv-medspacy/bin/pip install -q medspacy -e .

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOWEST := .cache/lowest

.PHONY: run test lint test-lowest test-model test-container bench chaos docs pins

run: $(READY)
	@$(BIN)/wakegate demo $(if $(PROVIDER),--provider '$(PROVIDER)') $(if $(MODEL),--model '$(MODEL)') $(if $(BASE_URL),--base-url '$(BASE_URL)')

test: lint
	$(BIN)/pytest -q -n 3 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Tests the oldest release of each dependency that pyproject.toml allows.
test-lowest:
	uv venv --quiet --clear --seed --python $(PYTHON) $(LOWEST)
	uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct pyproject.toml -o $(LOWEST)/pins.txt
	uv pip install --quiet --python $(LOWEST) --compile-bytecode -r $(LOWEST)/pins.txt -e '.[dev]'
	$(LOWEST)/bin/pytest -q -n 2 --dist worksteal $(ARGS)

test-model: $(READY)
	$(BIN)/pip install --quiet --disable-pip-version-check -r tests/model/requirements.txt
	$(BIN)/pytest -q -s -m model tests/model

# Needs root, buildah and mmdebstrap, but no container engine or registry.
test-container: export BUILDAH_ISOLATION = chroot
test-container: export STORAGE_DRIVER = vfs
test-container: $(READY)
	tests/container/build.sh
	$(BIN)/pytest -q -m container tests/container

bench: $(READY)
	$(BIN)/python -m tests.bench $(ARGS)

chaos: $(READY)
	$(BIN)/python -m tests.chaos $(ARGS)

docs: $(READY)
	$(BIN)/python -m tests.manual

# Needs uv. The result names no package index.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o requirements.txt

$(READY): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "wakegate needs Python 3.11 or newer: make PYTHON=/path/to/python3")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	$(BIN)/python -m compileall -q cron gateway
	@touch $@

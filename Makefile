# make run ARGS="--port 8080"      make test ARGS="tests/capacity/sizing -x"      make run PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps
LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
# Checks load the settings, which would otherwise open the data of a real site.
SCRATCH := TRIMTAB_DATA_DIR="$(CURDIR)/.venv/scratch" DATABASE_URL= REDIS_URL=
# More workers than cores, since the slowest tests mostly wait.
PARALLEL ?= -n 3 --dist loadgroup --no-loadscope-reorder

.PHONY: run demo test lint install install-dev lock

run: install
	@exec $(BIN)/trimtab up $(ARGS)

demo: install
	@exec $(BIN)/trimtab demo $(ARGS)

# Tests start Trimtab hundreds of times, and the lab machine cannot write bytecode.
test: install-dev
	@$(BIN)/python -m compileall -q capacity enforcement tests
	$(BIN)/python -m pytest $(PARALLEL) $(ARGS)
	$(BIN)/python -m tests.support.postgres $(PARALLEL) $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/python manage.py makemigrations --check --dry-run
	$(SCRATCH) TRIMTAB_PUBLIC_URL=https://trimtab.example.com $(BIN)/python manage.py check --deploy --fail-level WARNING
	$(SCRATCH) $(BIN)/python manage.py spectacular --validate --fail-on-warn --file /dev/null

install: .venv/installed
install-dev: .venv/installed-dev

# Needs uv. Keeps the versions that still fit; ARGS=--upgrade takes the newest.
lock:
	$(LOCK) --generate-hashes --output-file requirements/run.txt $(ARGS)
	$(LOCK) --extra dev --constraints requirements/run.txt --output-file requirements/dev.txt $(ARGS)

.venv/installed: pyproject.toml requirements/run.txt | $(BIN)/pip
	@echo "Installing Trimtab into .venv"
	@$(INSTALL) --require-hashes --requirement requirements/run.txt
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed requirements/dev.txt
	@echo "Installing the development tools into .venv"
	@$(INSTALL) --requirement requirements/dev.txt
	@touch $@

# Debian's Python comes without ensurepip, but its pip can stand in.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Trimtab needs Python 3.11 or newer, and $(PYTHON) is not that. Name one: make PYTHON=python3.11" >&2; exit 1; }
	@$(PYTHON) -m venv --without-pip .venv
	@$(BIN)/python -m ensurepip --default-pip >/dev/null 2>&1 \
		|| $(PYTHON) -m pip --python $(BIN)/python install --quiet pip 2>/dev/null || { \
		echo "$(PYTHON) has no way to install pip. On Debian or Ubuntu: sudo apt install python3-venv" >&2; exit 1; }

.DEFAULT_GOAL := help
.PHONY: help demo test lint bench setup setup-train pins

BIN := .venv/bin
OWN_UV := .tools/uv/bin/uv
# A uv on the PATH may be a version manager's shim that doesn't work in this folder.
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo $(OWN_UV))
NEEDS_UV := $(filter $(OWN_UV),$(UV))

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: .venv/installed ## Render a few faces into demo/, with a contact sheet
	$(BIN)/farm render --count 6 --seed 1 --size 384 --out demo/faces
	$(BIN)/farm preview demo/faces --out demo/contact-sheet.png

test: setup ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest $(ARGS)

lint: setup-train ## Check style, types and imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .venv/installed-bench ## Measure the renderer, the control plane and the commands
	$(BIN)/python -m benchmarks.render
	$(BIN)/python -m benchmarks.control_plane
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.overhead

setup: .venv/installed-dev ## Install Facefarm and its development tools into .venv

setup-train: .venv/installed-train ## Add PyTorch, about 3 GB, for farm train and its tests

pins: | $(NEEDS_UV) ## Update constraints.txt from pyproject.toml; ARGS=--upgrade moves every pin
	$(UV) pip compile --quiet pyproject.toml --all-extras --group dev --group bench --universal --no-header --no-annotate \
		--output-file constraints.txt $(ARGS)

INSTALL = $(UV) pip install --python $(BIN)/python --constraints constraints.txt --editable .

.venv/installed: pyproject.toml constraints.txt | $(NEEDS_UV)
	@tools/install-system-libraries
	test -x $(BIN)/python || $(UV) venv --quiet --allow-existing .venv
	$(INSTALL) --compile-bytecode
	@touch $@

.venv/installed-dev .venv/installed-bench: .venv/installed-%: .venv/installed
	$(INSTALL) --group $*
	@touch $@

.venv/installed-train: .venv/installed-dev
	$(INSTALL) --editable '.[train]'
	@touch $@

# Made from the root folder, where .python-version can't point pyenv at a Python that it lacks.
$(OWN_UV):
	@cd / && python3 -m venv --clear "$(CURDIR)/.tools/uv" || \
		{ echo "Install uv, or Python's venv module (on Debian and Ubuntu, python3-venv)." >&2; exit 1; }
	.tools/uv/bin/python -m pip install --quiet uv==0.14.0

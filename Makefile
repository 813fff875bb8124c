# Every target installs what it needs. docs/development.md explains them.

PYTHON ?= python3
WORKERS ?= 4
VENV := .venv/.installed
TOOLS := .dev/tools/.installed
SHIPPED := .dev/python/.installed
BIN := .venv/bin
DEV := $(BIN)/python -m dev
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header

# The tests run the real gitea, helm, git and node. Quoted where used: the path may hold spaces.
PYTEST := PATH="$(CURDIR)/$(BIN):$(CURDIR)/.dev/tools/bin:$$PATH" $(BIN)/pytest

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo test lint unit cluster-test test-agents test-upgrade up down bench chaos lock generate formats images

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-13s %s\n", $$1, $$2}' Makefile

demo: up ## Take one session from `kubectl apply` to a merged pull request
	@$(DEV) demo

test: $(TOOLS) ## Run every check and every test
	@$(DEV) up --meanwhile $(MAKE) --no-print-directory lint unit
	@$(MAKE) --no-print-directory --assume-old=up cluster-test

lint: $(VENV) ## Check style, types and the layers of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy -p agentsession -p dev -m images.conda_install --exclude dev/sample
	$(BIN)/lint-imports

unit: $(TOOLS) ## Run the tests that need no cluster
	@$(DEV) browser
	$(PYTEST) tests/decide --cov operator/agentsession/decide --cov-branch \
		--cov-report term-missing:skip-covered --cov-fail-under 100
	$(PYTEST) --ignore tests/cluster --ignore tests/upgrade --ignore tests/decide -n 2 --dist worksteal --durations 5

cluster-test: up ## Run the tests on the local cluster
	$(PYTEST) tests/cluster -m 'not exclusive' -n $(WORKERS) --dist worksteal --durations 10
	$(PYTEST) tests/cluster -m exclusive --durations 5

test-agents: export AGENTS = all
test-agents: up ## Run every agent's real program against the scripted model
	$(PYTEST) tests/cluster/test_agents.py -n 2 --durations 10

test-upgrade: $(TOOLS) ## Upgrade the local cluster from the latest release, with sessions under way
	$(PYTEST) tests/upgrade --capture=no

up: $(TOOLS) ## Start the local cluster, or bring it up to date
	@$(DEV) up

down: $(VENV) ## Remove the local cluster
	@$(DEV) down

bench: $(TOOLS) $(SHIPPED) ## Run the benchmarks, or ONLY='launch fleet'. Most replace the local cluster for a while
	@$(BIN)/python -m dev.bench $(if $(SCALE),--scale=$(SCALE)) $(ONLY)

chaos: up ## Run 200 sessions while everything around them fails. SEED= repeats a plan
	@$(BIN)/python -m dev.chaos $(if $(SEED),--seed=$(SEED))

generate: $(TOOLS) ## Write the CRDs, their copies in the chart and the plain install
	$(BIN)/python -m dev.crds
	$(DEV) generate

formats: up ## Save what this version stores in tests/formats/, as RELEASE=1.2.3
	@$(BIN)/python -m dev.capture $(or $(RELEASE),$(error Name the release: make formats RELEASE=1.2.3))

images: $(VENV) ## Build both images and push them to REGISTRY=registry.example.com/team
	@$(DEV) publish $(or $(REGISTRY),$(error Name the registry: make images REGISTRY=registry.example.com/team)) $(TAG)

lock: $(BIN)/uv ## Lock the Python and npm dependencies
	$(COMPILE) pyproject.toml --all-extras --group dev -o requirements/dev.txt
	$(COMPILE) pyproject.toml --extra operator -c requirements/dev.txt --no-annotate -o requirements/operator.txt
	$(COMPILE) pyproject.toml --extra runner -c requirements/dev.txt --no-annotate -o requirements/runner.txt
	$(COMPILE) --group build -c requirements/dev.txt --no-annotate -o requirements/build.txt
	@$(MAKE) --no-print-directory $(patsubst %.json,%-lock.json,$(wildcard images/agents/*/package.json) dev/github/package.json)

%/package-lock.json: %/package.json | $(TOOLS)
	cd $(@D) && PATH="$(CURDIR)/.dev/tools/bin:$$PATH" npm install --package-lock-only --omit-lockfile-registry-resolved
	@touch $@

$(BIN)/uv:
	@echo "Creating .venv"
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: set PYTHON.")'
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet $$(grep -o '^uv==[0-9.]*' requirements/build.txt)

# $(call install,FOLDER): the locked packages and the project, for the Python in that folder.
define install
@$(BIN)/uv pip install --quiet --python $(1)/bin/python --require-hashes -r requirements/dev.txt
@$(BIN)/uv pip install --quiet --python $(1)/bin/python --no-deps --editable .
@touch $@
endef

$(VENV): requirements/dev.txt | $(BIN)/uv
	@echo "Installing the Python packages"
	$(call install,.venv)

$(SHIPPED): requirements/conda-python.txt requirements/dev.txt | $(VENV)
	@echo "Installing the images' Python in .dev/python"
	@$(BIN)/python images/conda_install.py .dev/python $<
	$(call install,.dev/python)

$(TOOLS): requirements/conda-tools.txt | $(VENV)
	@echo "Installing kubectl, helm, git, gitea and node in .dev/tools"
	@$(BIN)/python images/conda_install.py .dev/tools $<
	@touch $@

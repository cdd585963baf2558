PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/ready
DEMO := .tools/demo
TESTS := tests
# Tests on a cluster often wait, so more workers than cores pay.
WORKERS ?= 4

OLDEST_KUBERNETES := 1.30
NEWEST_PYTHON := 3.15
# What depends most on the version of Kubernetes.
OLDEST_TESTS := tests/monitor tests/chart/test_helm.py tests/doctor/test_podfit_down.py \
	tests/install/test_kubectl.py tests/install/test_match_conditions.py tests/release/test_upgrade.py

.PHONY: help install demo playground test test-fast test-oldest test-newest lint format manifests bench lock clean

help: ## List the targets
	@grep -E '^[a-z-]+:.*##' Makefile | sed -E 's/:.*## /\t/' | expand -t 14

install: $(READY) ## Make the virtual environment, with podfit in .venv/bin

$(READY): pyproject.toml requirements.txt requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q webhook
	touch $@

$(DEMO)/ready: pyproject.toml requirements.txt requirements-demo.txt
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --no-compile -r requirements-demo.txt
	$(DEMO)/bin/pip install --quiet --no-deps --editable .
	touch $@

demo: $(DEMO)/ready ## Send the examples to the real server over TLS, and run explain and gpus
	@$(DEMO)/bin/python -m tools.demo

playground: $(READY) ## Start a local control plane with podfit registered
	@$(BIN)/python -m tools.playground

test: $(READY) ## Run every test
	$(BIN)/pytest -n $(WORKERS) $(TESTS)

test-fast: $(READY) ## Run the tests that need no cluster
	$(BIN)/pytest -n auto -m "not cluster" $(TESTS)

test-oldest: $(READY) ## Run the kubectl, install and monitor tests on the oldest Kubernetes
	PODFIT_TEST_KUBERNETES=$(OLDEST_KUBERNETES) $(BIN)/pytest -n $(WORKERS) $(OLDEST_TESTS)

test-newest: ## Run the tests that need no cluster on the newest Python
	python=$$($(PYTHON) -m harness.programs python$(NEWEST_PYTHON)) && \
		$(MAKE) test-fast PYTHON="$$python" VENV=.tools/venv$(NEWEST_PYTHON)

lint: $(READY) ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY) ## Format the code
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

manifests: $(READY) ## Render the chart's list of kinds, and manifests/install.yaml
	$(BIN)/python -m tools.chart_kinds > manifests/chart/files/kinds.yaml
	helm=$$($(BIN)/python -m harness.programs helm) && \
		"$$helm" template podfit manifests/chart --namespace podfit-system \
		--kube-version $(OLDEST_KUBERNETES).0 --set createNamespace=true > manifests/install.yaml

bench: $(READY) ## Run the benchmarks (needs Linux, wrk and two cores)
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

lock: ## Pin the dependencies again (needs uv)
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements.txt
	grep -o 'hatchling==[0-9.]*' pyproject.toml | \
		uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		- -o requirements-build.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev -c requirements.txt -c requirements-build.txt -o requirements-dev.txt

clean: ## Remove all that the other targets made
	rm -rf $(VENV) .tools certs/*.crt certs/*.key

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/ready

.PHONY: help install demo playground test lint format manifests bench lock clean

help: ## List the targets
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/' | expand -t 14

install: $(READY) ## Make the virtual environment, with podfit in .venv/bin

$(READY): pyproject.toml requirements.txt requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q webhook
	touch $@

demo: $(READY) ## Send the examples to the real server, over TLS
	@$(BIN)/python -m tools.demo

playground: $(READY) ## Start a local control plane with podfit registered
	@$(BIN)/python -m tools.playground

test: $(READY) ## Run every test
	$(BIN)/pytest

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
		--kube-version 1.30.0 --set createNamespace=true > manifests/install.yaml

bench: $(READY) ## Run the benchmarks (needs Linux, wrk and two cores)
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

lock: ## Pin the dependencies again (needs uv)
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt

clean: ## Remove all that the other targets made
	rm -rf $(VENV) .tools certs/*.crt certs/*.key
